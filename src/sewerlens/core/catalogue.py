"""The classes that SewerLens knows by name, with their kinds and inspection codes."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

# Only a defect is a finding. A feature is shown. What is ordinary is learned, so that it is not
# taken for a defect, and never reported.
ClassKind = Literal["defect", "feature", "ordinary"]


class KnownClass(NamedTuple):
    """A label, its EN 13508-2 main code, its PACP family, and its names in public datasets.

    Aliases are words and never abbreviations, since `FS` is a joint in one scheme and a fracture
    in another. `broader` is the class that takes this one in, in a dataset that lacks it.
    """

    label: str
    code: str
    pacp: str
    aliases: tuple[str, ...] = ()
    kind: ClassKind = "defect"
    broader: str | None = None


CATALOGUE = (
    KnownClass("deformation", "BAA", "D", ("buckling",)),
    KnownClass("crack", "BAB", "C", broader="rupture"),
    KnownClass("rupture", "BAC", "B", ("break",)),
    KnownClass("displaced_joint", "BAJ", "J", ("misalignment", "joint offset")),
    KnownClass("open_joint", "BAJ", "J", ("disconnect",)),
    KnownClass("roots", "BBA", "R", ("tree roots",)),
    KnownClass("grease", "BBB", "DA", broader="attached_deposit"),
    KnownClass("deposit", "BBC", "DS", ("settled deposits", "deposition")),
    KnownClass("obstacle", "BBE", "OB"),
    KnownClass("plastic", "BBE", "OB"),
    KnownClass("hole", "BAC", "H", broader="rupture"),
    KnownClass("attached_deposit", "BBB", "DA", broader="deposit"),
    KnownClass("intrusion", "BBE", "OB", ("utility intrusion",), broader="obstacle"),
    KnownClass("lateral", "BCA", "T", ("tap",), "feature"),
    # At the start of a run, a manhole is BCD.
    KnownClass("manhole", "BCE", "AMH", kind="feature"),
    KnownClass("joint", "", "", ("ordinary joint",), "ordinary"),
)

_ABBREVIATION = re.compile(r"\w{1,3}|[A-Z]{4}")


def _spelling(name: str) -> str:
    joined = re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name))
    # `DS` is not the plural of `D`.
    return joined.casefold().removesuffix("" if _ABBREVIATION.fullmatch(joined) else "s")


_BY_SPELLING = {
    _spelling(name): known for known in CATALOGUE for name in (known.label, *known.aliases)
}


def look_up(name: str) -> KnownClass | None:
    """The class of that name or alias, whatever its case, separators or plural."""
    return _BY_SPELLING.get(_spelling(name))


def kind_of(name: str) -> ClassKind:
    """A class that is not in the catalogue is a defect."""
    known = look_up(name)
    return known.kind if known else "defect"


@cache
def meaning_of(name: str) -> str:
    """Text that is equal for any two names of one class."""
    known = look_up(name)
    return known.label if known else _spelling(name)


def broader_classes(names: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """For each of `names` whose broader class is among `others`, that class's position there."""
    by_meaning = {meaning_of(name): position for position, name in enumerate(others)}
    return {
        position: by_meaning[known.broader]
        for position, known in enumerate(map(look_up, names))
        if known and known.broader in by_meaning
    }


def match_classes(names: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """For each of `names` that is also among `others`, its position there. Exact names win.

    A class that `others` lacks takes its broader class, if that has the same code and is free.
    """
    by_meaning = {meaning_of(name): position for position, name in enumerate(others)}
    matched = {
        position: others.index(name) if name in others else by_meaning[meaning_of(name)]
        for position, name in enumerate(names)
        if meaning_of(name) in by_meaning
    }
    for position, broader in broader_classes(names, others).items():
        codes = {known.code for known in map(look_up, (names[position], others[broader])) if known}
        if len(codes) == 1 and broader not in matched.values():
            matched.setdefault(position, broader)
    return matched
