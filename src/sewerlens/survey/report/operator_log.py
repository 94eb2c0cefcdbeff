"""The part of a report that shows the operator's entries, and what the model had at each."""

from dataclasses import dataclass, replace

from sewerlens.standards.codes import describe
from sewerlens.standards.comparing.sides import Side
from sewerlens.survey.exchange.operator_logs import logged_inspection
from sewerlens.survey.exchange.reports import inspection_of
from sewerlens.survey.records import LoggedEntry, Run, Survey
from sewerlens.survey.report import wording
from sewerlens.survey.report.diagram import Diagram

_TOLERANCE_METRES = 1.0


@dataclass(frozen=True)
class LogRow:
    """An entry, with its words and its place on the diagram."""

    entry: LoggedEntry
    name: str
    description: str
    code: str
    distance: str
    clock: str
    time: str
    finding: str
    span: tuple[float, float] | None


def log_rows(survey: Survey, run: Run, diagram: Diagram | None) -> list[LogRow]:
    """Each is named `L1`, `L2` and so on, so that none is taken for an observation."""
    entries = survey.operator_log.entries if survey.operator_log else ()
    own = [(at, entry) for at, entry in enumerate(entries, start=1) if entry.run == run.number]
    return [
        LogRow(
            entry,
            f"L{number}",
            describe(entry) or wording.spoken(entry.label or ""),
            " ".join(filter(None, (entry.code, entry.char_1, entry.char_2, entry.pacp))),
            wording.length_text(entry.distance, entry.end_distance, entry.unit),
            " to ".join(str(hour) for hour in (entry.clock_from, entry.clock_to) if hour),
            wording.time_text(entry.time) or entry.image or "",
            finding,
            diagram.span_of(entry, entry.time) if diagram else None,
        )
        for (number, entry), finding in zip(own, _findings(survey, run), strict=True)
    ]


def _findings(survey: Survey, run: Run) -> list[str]:
    """For each entry, what `compare` says of it. Nodes and remarks are not compared."""
    if not (logged := logged_inspection(survey, run)):
        return []
    # These load SciPy, which a report without a log should not wait for.
    from sewerlens.standards.comparing.findings import against_log
    from sewerlens.standards.comparing.matches import MAX_ROWS, match_sides

    ours = inspection_of(survey, run)
    if max(len(logged.entries), len(ours.entries)) > MAX_ROWS:
        return [""] * len(logged.entries)
    log, model = (
        Side.of(replace(side, unit=side.unit or logged.unit), as_detected=True)
        for side in (logged, ours)
    )
    texts = {}
    for match in match_sides(log, model, _TOLERANCE_METRES).matches:
        if match.a and match.place:
            texts[id(match.a.entry)] = ": ".join(filter(None, against_log(match, True, model)))
    return [texts.get(id(entry), "") for entry in log.inspection.entries]
