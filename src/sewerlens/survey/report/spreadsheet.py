"""CSV that a spreadsheet opens as data, never as formulas."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from sewerlens.core.files import staged
from sewerlens.survey.records import Survey

_FIELDS = (
    *("id", "label", "code", "pacp", "score", "start_time", "end_time", "distance", "end_distance"),
    *("unit", "clock_from", "clock_to", "review", "note"),
)
_PIPE_COLUMNS = ("pipe_id", "upstream_manhole", "downstream_manhole", "direction", "date")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """None is written as an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows([header, *([_defused(cell) for cell in row] for row in rows)])
    with staged(path) as draft:
        # Excel needs the byte-order mark to read accents, and many scripts trip over it.
        encoding = "ascii" if text.getvalue().isascii() else "utf-8-sig"
        draft.write_text(text.getvalue(), encoding, newline="")


def write_observations(path: Path, surveys: Iterable[tuple[Survey, str]]) -> None:
    """A row for each finding of each (survey, its folder relative to `path`'s)."""
    header = ("source", *_PIPE_COLUMNS, *_FIELDS, "x1", "y1", "x2", "y2", "image", "snapshot")
    rows = (
        (
            survey.source,
            *survey.pipe.model_dump().values(),
            *(getattr(one, name) for name in _FIELDS),
            *(one.box or (None,) * 4),
            survey.pictures[one.frame].image if one.frame else None,
            Path(folder, one.snapshot).as_posix() if one.snapshot else None,
        )
        for survey, folder in surveys
        for one in survey.findings
    )
    write_csv(path, header, rows)


def _defused(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
