"""CSV that a spreadsheet opens as data, never as formulas."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from sewerlens.core.files import staged

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """None is written as an empty cell."""
    write_csv_text(path, csv_text([header]) + csv_text(rows))


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Those lines of a table."""
    text = io.StringIO()
    csv.writer(text).writerows([_defused(cell) for cell in row] for row in rows)
    return text.getvalue()


def write_csv_text(path: Path, text: str) -> None:
    """A table that was put together from `csv_text`."""
    with staged(path) as draft:
        # Excel needs the byte-order mark to read accents, and many scripts trip over it.
        draft.write_text(text, "ascii" if text.isascii() else "utf-8-sig", newline="")


def restored(cell: str) -> str:
    """A cell's text as it was given to `write_csv`."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(_FORMULA_STARTS) else cell


def _defused(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
