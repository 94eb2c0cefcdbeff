"""The defects that SewerLens knows by name, with their inspection codes."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple


class Defect(NamedTuple):
    """A label, its EN 13508-2 main code, its PACP family, and its names in public datasets."""

    label: str
    code: str
    pacp: str
    aliases: tuple[str, ...] = ()


CATALOGUE = (
    Defect("deformation", "BAA", "D", ("DE", "buckling")),
    Defect("crack", "BAB", "C"),
    Defect("rupture", "BAC", "B", ("break", "hole")),
    Defect("displaced_joint", "BAJ", "J", ("FS", "misalignment", "joint offset")),
    Defect("open_joint", "BAJ", "J", ("disconnect",)),
    Defect("roots", "BBA", "R", ("RO", "tree roots")),
    Defect("grease", "BBB", "DA"),
    Defect("deposit", "BBC", "DS", ("AF", "settled deposits", "deposition")),
    Defect("obstacle", "BBE", "OB"),
    Defect("plastic", "BBE", "OB"),
)


def _spelling(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name)).casefold().removesuffix("s")


_BY_SPELLING = {
    _spelling(name): defect for defect in CATALOGUE for name in (defect.label, *defect.aliases)
}


def look_up(name: str) -> Defect | None:
    """The defect of that name or alias, whatever its case, separators or plural."""
    return _BY_SPELLING.get(_spelling(name))


@cache
def meaning_of(name: str) -> str:
    """Text that is equal for any two names of one kind of defect."""
    known = look_up(name)
    return known.label if known else _spelling(name)


def match_classes(names: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """For each of `names` that is also among `others`, its position there. Exact names win."""
    by_meaning = {meaning_of(name): position for position, name in enumerate(others)}
    return {
        position: others.index(name) if name in others else by_meaning[meaning_of(name)]
        for position, name in enumerate(names)
        if meaning_of(name) in by_meaning
    }
