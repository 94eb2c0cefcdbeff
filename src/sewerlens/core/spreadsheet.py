"""CSV that a spreadsheet opens as data, never as formulas."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from sewerlens.core.files import staged

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """None is written as an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows([header, *([_defused(cell) for cell in row] for row in rows)])
    with staged(path) as draft:
        # Excel needs the byte-order mark to read accents, and many scripts trip over it.
        encoding = "ascii" if text.getvalue().isascii() else "utf-8-sig"
        draft.write_text(text.getvalue(), encoding, newline="")


def restored(cell: str) -> str:
    """A cell's text as it was given to `write_csv`."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(_FORMULA_STARTS) else cell


def _defused(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
