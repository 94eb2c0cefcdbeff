"""Reads a table's numbers, in which a point or a comma may mark decimals or thousands."""

import re
from collections.abc import Iterable

from sewerlens.core.text import narrowed

# `1.000` is one or a thousand; `0.500`, `1.50` and `1234.567` can only have decimals.
_DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
# The decimal mark that goes with each delimiter, for a table whose numbers do not tell.
_USUAL_MARK = {",": ".", ";": ",", "\t": ".", "|": "."}


def decimal_mark(column: Iterable[str], others: Iterable[str], delimiter: str) -> str | None:
    """The mark that a column's numbers prove, or else the table's others; None if in doubt."""
    column, usual = [*map(_plain, column)], _USUAL_MARK[delimiter]
    if proven := _proven_marks(column):
        return proven.pop() if len(proven) == 1 else None
    written = {found[1] for found in map(_DOUBTFUL.fullmatch, column) if found}
    elsewhere = _proven_marks(map(_plain, others))
    if elsewhere == {usual} or (written == {usual} and not elsewhere):
        return usual
    return written.pop() if len(written) == 1 and written == elsewhere else None


def parse_number(text: str, mark: str | None) -> float:
    """The number, given its column's `decimal_mark`; or a `ValueError` with the cause."""
    plain = _plain(text)
    if (doubtful := _DOUBTFUL.fullmatch(plain)) and not mark:
        raise ValueError(
            f"the {_NAMES[doubtful[1]]} in '{text}' could mark decimals or thousands; "
            "write it with another number of decimals, or with no mark"
        )
    mark = _proven_mark(plain) or mark or "."
    if _GROUPED.fullmatch(plain):
        plain = plain.replace(_OTHER[mark], "")
    plain = plain.replace(mark, ".")
    if not _NUMBER.fullmatch(plain):
        raise ValueError(f"'{text}' is not a number")
    return float(plain)


def _plain(text: str) -> str:
    """Spaces, and apostrophes in Switzerland, only ever group thousands."""
    return re.sub(r"\s|(?<=\d)['\u2019](?=\d{3})", "", narrowed(text)).replace("\u2212", "-")


def _proven_marks(plain: Iterable[str]) -> set[str]:
    return set(filter(None, map(_proven_mark, plain)))


def _proven_mark(plain: str) -> str | None:
    marks = re.findall("[.,]", plain)
    if not marks or _DOUBTFUL.fullmatch(plain) or re.search(r"[^-+.,\deE]", plain):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else _OTHER[marks[-1]]
