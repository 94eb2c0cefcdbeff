"""Compares two sources pipe by pipe, and writes the table and the page."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from sewerlens.core.errors import UsageError
from sewerlens.core.spreadsheet import write_csv
from sewerlens.core.tables import Unit
from sewerlens.standards.comparing.findings import (
    NOT_COVERED,
    CodeScore,
    Finding,
    against_log,
    name_of,
    over_time,
    score_codes,
    was_looked_for,
)
from sewerlens.standards.comparing.matches import MAX_ROWS, Match, match_sides
from sewerlens.standards.comparing.pipes import SAME_SURVEY_DAYS, Partners, pair_pipes
from sewerlens.standards.comparing.sides import Item, Side
from sewerlens.standards.inspections import Inspection, Log
from sewerlens.standards.pipes import METRES
from sewerlens.survey.exchange.comparison_page import ComparedPipe, write_page
from sewerlens.survey.exchange.sources import AnyPath, read_source

Job = Literal["log", "history"]

PAGE, TABLE, SCORES = "comparison.html", "comparison.csv", "comparison_scores.csv"
_TOO_MANY = (
    f"{{}}: over {MAX_ROWS} rows in one inspection, so it is not compared; is pipe_id missing?"
)
_ITEM_FIELDS = ("code", "description", "distance", "end_distance", "clock_from", "clock_to")
_ENTRY_FIELDS = ("quantity_1", "time", "review", "note", "photo")
_COLUMNS = (
    *("pipe_id", "status", "finding", "detail", "code", "distance", "unit"),
    *(f"{name}_{side}" for side in "ab" for name in (*_ITEM_FIELDS, *_ENTRY_FIELDS, "unit")),
)
_SCORE_COLUMNS = (
    *("code", "logged", "found", "recall", "misnamed", "confirmed", "false_alarms"),
    *("false_alarms_per_100_m", "metres"),
)


@dataclass(frozen=True)
class Comparison:
    """`rows` are those of comparison.csv. `scores` is empty unless the job is `log`."""

    page: Path
    job: Job
    paired: int
    rows: list[dict[str, Any]]
    scores: list[CodeScore]
    notes: list[str]
    errors: list[str]

    @property
    def findings(self) -> Counter[str]:
        """How many rows have each finding."""
        return Counter(row["finding"] for row in self.rows)


def compare(
    a: AnyPath,
    b: AnyPath | None,
    out: AnyPath,
    *,
    job: Job | None = None,
    tolerance: float = 1.0,
    surveys: AnyPath | None = None,
    encoding: str | None = None,
) -> Comparison:
    """Compare two surveys of the same pipes; see docs/comparing.md.

    Args:
        a: A report, a folder of reports, or an exchange file.
        b: Another; or None for the operator's log that the reports in `a` hold.
        out: The folder for comparison.html and comparison.csv.
        job: `log` measures a model against an operator's log, and `history` shows what changed.
            By default it is `log` if just one source is a model's, and the dates do not differ.
        tolerance: How far apart the same observation may be once lined up, in metres.
        surveys: A sheet or exchange file with the facts that the pipes lack.
        encoding: The code page of tables that are not in Unicode.
    """
    folder = Path(out)
    _check_call(folder, job, tolerance, [Path(given) for given in (a, b, surveys) if given])
    logs = [read_source(a, surveys, encoding)]
    logs.append(read_source(b or a, surveys, encoding, operator=not b))
    runs = logs[0].inspections, logs[1].inspections
    notes, errors = (
        [*dict.fromkeys(getattr(logs[0], n) + getattr(logs[1], n))] for n in ("notes", "errors")
    )
    partners = [_with_units(pair, notes) for pair in (pair_pipes if b else _pair_runs)(*runs)]
    errors += (
        _TOO_MANY.format(run.place) for log in logs for run in log.inspections if _is_too_long(run)
    )
    partners = [pair for pair in partners if not any(run and _is_too_long(run) for run in pair)]
    is_models = [_is_a_models(log) for log in logs]
    job = job or ("log" if sum(is_models) == 1 and _are_of_one_day(partners) else "history")
    log_is_a = is_models != [True, False]
    pipes = [_compare_pipe(pair, job, log_is_a, tolerance) for pair in partners]
    paired = sum(all(pair) for pair in partners)
    if alone := len(partners) - paired:
        lack = "partner by pipe_id, manholes or video" if b else "operator's log"
        notes.append(f"{alone} inspection(s) have no {lack}")
    errors += (
        f"pipe {pipe.name}: both runs stop short from opposite ends, so they cannot be lined up; "
        "give length in the sheet (--surveys)"
        for pipe in pipes
        if pipe.matching.a and pipe.matching.b and not pipe.matching.alignment
    )
    scores = score_codes((pipe.matching for pipe in pipes), log_is_a) if job == "log" else []
    rows = [_row(pipe, *found) for pipe in pipes for found in pipe.findings]
    write_csv(folder / TABLE, _COLUMNS, ([row.get(name) for name in _COLUMNS] for row in rows))
    if job == "log":
        figures = ([_rounded(getattr(score, name)) for name in _SCORE_COLUMNS] for score in scores)
        write_csv(folder / SCORES, _SCORE_COLUMNS, figures)
    names = [Path(a).resolve().name, Path(b).resolve().name if b else "the operator's log"]
    write_page(folder / PAGE, names, pipes, scores, job, log_is_a, notes + errors)
    return Comparison(folder / PAGE, job, paired, rows, scores, notes, errors)


def _check_call(folder: Path, job: str | None, tolerance: float, inputs: list[Path]) -> None:
    if job not in (None, "log", "history"):
        raise UsageError(f"'{job}' is no job; choose log or history")
    if not 0 < tolerance <= 100:
        raise UsageError(f"the tolerance must be above 0 and at most 100 metres, not {tolerance}")
    if folder.is_file():
        raise UsageError(f"{folder} is a file, and --out must be a folder")
    for name in (PAGE, TABLE, SCORES):
        if any(given.resolve() == (folder / name).resolve() for given in inputs):
            raise UsageError(f"{folder / name} is an input; choose another --out")


def _pair_runs(ours: list[Inspection], logged: list[Inspection]) -> list[Partners]:
    """Each run of a report with its own log, whatever the pipes and videos are called."""
    by_place = {run.place: run for run in logged}
    return [(run, by_place.get(run.place)) for run in ours]


def _is_too_long(run: Inspection) -> bool:
    return len(run.entries) > MAX_ROWS


def _is_a_models(log: Log) -> bool:
    return any(
        run.looked_for is not None or any(entry.review for entry in run.entries)
        for run in log.inspections
    )


def _are_of_one_day(partners: list[Partners]) -> bool:
    dates = [(a.pipe.date, b.pipe.date) for a, b in partners if a and b]
    apart = [abs((first - second).days) for first, second in dates if first and second]
    return 2 * sum(days > SAME_SURVEY_DAYS for days in apart) <= len(apart)


def _with_units(pair: Partners, notes: list[str]) -> Partners:
    """A counter that shows no unit most likely counts as the other survey of its pipe does."""
    unit: Unit = next((run.unit for run in pair if run and run.unit), "m")

    def with_unit(run: Inspection | None) -> Inspection | None:
        if run is None or run.unit:
            return run
        if all(pair):
            notes.append(f"{run.place}: no unit is known, so {unit} is assumed")
        return replace(run, unit=unit)

    return with_unit(pair[0]), with_unit(pair[1])


def _compare_pipe(pair: Partners, job: Job, log_is_a: bool, tolerance: float) -> ComparedPipe:
    a, b = (Side.of(run, as_detected=job == "log") if run else None for run in pair)
    matching = match_sides(a, b, tolerance)
    first, *others = (run for run in pair if run)
    pipe = first.completed_by(others[0].pipe).pipe if others else first.pipe
    dates = [run and run.pipe.date for run in pair]
    a_is_earlier = not (dates[0] and dates[1] and dates[1] < dates[0])

    def judged(match: Match) -> tuple[Match, Finding]:
        if not (a and b):
            return match, Finding(NOT_COVERED, "the other source lacks this pipe")
        if match.place is None:
            return match, Finding(NOT_COVERED, "it has no distance")
        if job == "log":
            return match, against_log(match, log_is_a, b if log_is_a else a)
        if not was_looked_for(match, matching):
            unknown = Finding(NOT_COVERED, "the other side's model has no such class")
            return replace(match, status="not_covered"), unknown
        return match, over_time(match, a_is_earlier, pipe, tolerance)

    units: list[str] = [(run and run.unit) or first.unit or "m" for run in pair]
    names = [run.name for run in pair if run and run.name != run.place]
    name = pipe.id or next(iter(names), first.place)
    findings = [*map(judged, matching.matches)]
    return ComparedPipe(name, matching, findings, units, a_is_earlier)


def _row(pipe: ComparedPipe, match: Match, finding: Finding) -> dict[str, Any]:
    row = {
        "pipe_id": pipe.name,
        "status": match.status,
        "finding": finding.name,
        "detail": finding.detail,
        "code": next(item.code for item in (match.a, match.b) if item),
        "distance": _in_unit(match.place and match.place[0], pipe.units[0]),
        "unit": pipe.units[0],
    }
    for side, item, unit in zip("ab", (match.a, match.b), pipe.units, strict=True):
        if item:
            row |= {f"{name}_{side}": value for name, value in _about(item, unit).items()}
    return row


def _about(item: Item, unit: str) -> dict[str, Any]:
    span, entry = item.span, item.entry
    ends = _in_unit(span.start, unit), _in_unit(span.end, unit) if span.length else None
    values = (item.code, name_of(item), *ends, entry.clock_from, entry.clock_to)
    fields = dict(zip(_ITEM_FIELDS, values, strict=True))
    return fields | {name: getattr(entry, name) for name in _ENTRY_FIELDS} | {"unit": unit}


def _in_unit(metres: Any, unit: str) -> float | None:
    return None if metres is None else round(metres / METRES[unit], 2)


def _rounded(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else value
