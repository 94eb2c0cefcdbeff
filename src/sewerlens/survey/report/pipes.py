"""The supervisor's work list: `index.html` and `pipes.csv`, with a row for each pipe."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args

from natsort import natsort_keygen, ns
from pydantic import Field

from sewerlens.core.manifest import Record
from sewerlens.core.spreadsheet import write_csv
from sewerlens.standards.codes import CODES, code_named
from sewerlens.standards.pipes import METRES
from sewerlens.survey.exchange.reports import grade_run
from sewerlens.survey.records import Observation, PipeFacts, Run, Survey, Unit
from sewerlens.survey.records.layout import REPORT
from sewerlens.survey.report.extent import inspected_length, inspected_share, shortfalls
from sewerlens.survey.report.rendering import render_to
from sewerlens.survey.report.wording import file_name, run_title, without_folders

INDEX = "index.html"
PIPES_CSV = "pipes.csv"

Status = Literal["inspected", "in part", "not inspected", "no video"]

# Loss of structure first. Codes that Sewer-ML weighs (Haurum and Moeslund, 2021) keep its order.
_WORST_FIRST = (
    *("BAC", "BAP", "BAO", "BAD", "BAB", "BAM", "BAJ", "BAF", "BAE", "BBA", "BBD", "BBF"),
    *("BBG", "BAN", "BAK", "BAL", "BBE", "BBB", "BAG", "BAH", "BAI", "BAA", "BBC", "BBH"),
)
_natural = natsort_keygen(alg=ns.IGNORECASE)


class PipeRow(Record):
    """One run, or one pipe that has none.

    Attributes:
        report: The page's path from the index.
        why: Why it was not wholly inspected.
        inspected_share: Of the footage, from 0 to 1.
        grade: The ISYBAU class in words; it is between the two `grade_range` ends.
        defects: How many of each label stand, the worst kind first.
        severity: Each kind of defect's place in the order of kinds; 0 is the worst.
    """

    title: str
    source: str
    pipe: PipeFacts
    status: Status
    why: str = ""
    report: str | None = None
    run: int | None = None
    unit: Unit | None = None
    inspected_length: float | None = None
    inspected_share: float = 0
    grade: str = "not known"
    grade_range: tuple[int, int] | None = None
    defects: dict[str, int] = Field(default_factory=dict)
    severity: tuple[int, ...] = ()
    unusual: int = 0
    waiting: int = 0
    conflicts: int = 0
    decided: int = 0
    looked_for: tuple[str, ...] = ()

    @property
    def pipe_length(self) -> float | None:
        """In `unit`. A counter that shows none cannot be set against it."""
        length, unit = self.pipe.length, self.unit
        return round(length / METRES[unit], 2) if length and unit else None

    @property
    def lacking(self) -> float:
        """The share that was not inspected: of the footage or of the pipe, whichever is more."""
        inspected, length = self.inspected_length, self.pipe_length
        of_pipe = inspected / length if inspected is not None and length else 1
        return 0 if self.status == "inspected" else round(1 - min(self.inspected_share, of_pipe), 4)


def pipe_rows(survey: Survey, folder_name: str) -> list[PipeRow]:
    """A row for each run of the report in that subfolder."""
    return [_row(survey, run, folder_name) for run in survey.runs]


def failed_row(source: str, facts: PipeFacts, why: str) -> PipeRow:
    """For footage that has no report."""
    why = without_folders(why, source).removeprefix(f"{file_name(source)}: ")
    title = facts.id or file_name(source)
    unit: Unit | None = "m" if facts.length else None
    return PipeRow(
        title=title, source=source, pipe=facts, status="not inspected", why=why, unit=unit
    )


def missing_row(file: str, facts: PipeFacts) -> PipeRow:
    """For a row of the sheet that no footage matched."""
    row = failed_row(file, facts, "it is in the sheet, but no such file was found")
    return row.model_copy(update={"status": "no video"})


def write_work_list(out: Path, rows: Iterable[PipeRow]) -> None:
    """First what was not wholly inspected, by pipe id; then the rest, the worst first."""
    ordered = sorted(rows, key=_urgency)
    write_csv(out / PIPES_CSV, _COLUMNS, map(_cells, ordered))
    counts = Counter(row.status for row in ordered)
    render_to(
        out / INDEX,
        "index.html",
        rows=ordered,
        counts={status: counts[status] for status in get_args(Status) if counts[status]},
        looked_for=list(dict.fromkeys(label for row in ordered for label in row.looked_for)),
    )


def _row(survey: Survey, run: Run, folder_name: str) -> PipeRow:
    observations = survey.observations_in(run)
    standing = [found for found in observations if found.review != "rejected"]
    defects = sorted((found for found in standing if found.kind == "defect"), key=_severity)
    reasons, length = shortfalls(survey, run), inspected_length(survey, run)
    grade = grade_run(survey, run)
    status: Status = "in part" if reasons else "inspected"
    return PipeRow(
        title=run_title(survey, run),
        source=survey.source,
        pipe=run.pipe,
        status=status if run.frames_inspected else "not inspected",
        why="; ".join(reasons),
        report=f"{folder_name}/{REPORT}",
        run=run.number,
        unit=survey.coverage.unit or ("m" if length is None and run.pipe.length else None),
        inspected_length=length,
        inspected_share=round(inspected_share(run), 4),
        grade=grade.text,
        grade_range=(grade.lowest, grade.highest),
        defects=Counter(found.label for found in defects),
        severity=tuple(dict.fromkeys(map(_severity, defects))),
        unusual=sum(found.kind == "unusual" for found in standing),
        waiting=sum(found.is_waiting for found in standing),
        conflicts=sum(found.review == "conflict" for found in standing),
        decided=sum(not found.is_waiting for found in observations),
        looked_for=tuple(survey.looked_for),
    )


def _severity(defect: Observation) -> int:
    standard = CODES.get(defect.code or "") or code_named(defect.label)
    code = standard.code if standard else None
    return _WORST_FIRST.index(code) if code in _WORST_FIRST else len(_WORST_FIRST)


def _urgency(row: PipeRow) -> tuple[Any, ...]:
    name = (_natural(row.title), row.source, row.report or "", row.run or 0)
    if row.status != "inspected":
        return 0, name
    # Until defects have been sized, most pipes could be of the worst class, and the kind decides.
    lowest, highest = row.grade_range or (0, 0)
    return 1, -highest, (*row.severity, math.inf), -lowest, not row.waiting, name


_COLUMNS = (
    *("pipe_id", "upstream_manhole", "downstream_manhole", "direction", "date", "street"),
    *("source", "run", "status", "why", "inspected_share", "inspected_length", "pipe_length"),
    *("unit", "isybau_class"),
    *("worst_defect", "defects", "defect_kinds", "unusual", "waiting", "report"),
)


def _cells(row: PipeRow) -> tuple[object, ...]:
    pipe = row.pipe
    # An empty cell, and never a 0, for a pipe that nobody has looked at.
    is_counted = row.status in ("inspected", "in part") or row.defects
    return (
        *(pipe.id, pipe.upstream_manhole, pipe.downstream_manhole, pipe.direction),
        *(pipe.date_shown, pipe.street, row.source, row.run, row.status, row.why),
        row.inspected_share,
        *(row.inspected_length, row.pipe_length, row.unit),
        row.grade,
        next(iter(row.defects), None),
        sum(row.defects.values()) if is_counted else None,
        "; ".join(f"{label} {count}" for label, count in row.defects.items()),
        *((row.unusual, row.waiting) if is_counted else (None, None)),
        row.report,
    )
