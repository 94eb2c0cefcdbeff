"""The table of observations."""

from collections.abc import Iterator
from pathlib import Path

from sewerlens.standards.fields import Coding
from sewerlens.survey.records import PipeFacts, Survey
from sewerlens.survey.report.wording import time_of

_FIELDS = (
    *("id", "label", "code", "pacp", "score", "start_time", "end_time", "distance", "end_distance"),
    *("unit", "clock_from", "clock_to", "review", "note"),
)
# After the others, which keep their places.
_LATER_FIELDS = (
    "number",
    "run",
    "kind",
    *(name for name in Coding.model_fields if name not in _FIELDS),
)
_PIPE_COLUMNS = ("pipe_id", "upstream_manhole", "downstream_manhole", "direction", "date")
COLUMNS = (
    *("source", *_PIPE_COLUMNS, *_FIELDS, "x1", "y1", "x2", "y2", "image", "snapshot"),
    *(*_LATER_FIELDS, "time"),
)


def observation_rows(survey: Survey, folder: str) -> Iterator[tuple[object, ...]]:
    """A row for each observation that stands. `folder` leads from the table to the report."""
    return (
        (
            survey.source,
            *_pipe_cells(survey.runs[found.run - 1].pipe),
            *(getattr(found, name) for name in _FIELDS),
            *(found.box or (None,) * 4),
            survey.pictures[found.frame].image if found.frame else None,
            Path(folder, found.snapshot).as_posix() if found.snapshot else None,
            *(getattr(found, name) for name in _LATER_FIELDS),
            time_of(found, survey),
        )
        for found in survey.standing
    )


def _pipe_cells(pipe: PipeFacts) -> tuple[str | None, ...]:
    return pipe.id, pipe.upstream_manhole, pipe.downstream_manhole, pipe.direction, pipe.date_shown
