"""The operator's log that a report holds, as an inspection of its own."""

from dataclasses import replace
from pathlib import Path

from sewerlens.standards.fields import Coding
from sewerlens.standards.inspections import Entry, Inspection
from sewerlens.survey.exchange.reports import inspection_of
from sewerlens.survey.records import LoggedEntry, Run, Survey, picture_file


def logged_inspection(survey: Survey, run: Run, folder: Path | None = None) -> Inspection | None:
    """None if the operator is not known to have coded that run."""
    logged = survey.operator_log.entries_in(run.number) if survey.operator_log else []
    if not logged:
        return None
    ours = inspection_of(survey, run, folder)
    unit = logged[0].unit or ours.unit
    return replace(ours, entries=[*map(_entry, logged)], unit=unit, looked_for=None)


def _entry(logged: LoggedEntry) -> Entry:
    is_node = logged.label == "manhole" and logged.origin == "log"
    return Entry(
        **{name: getattr(logged, name) for name in Coding.model_fields},
        label=logged.label,
        text_1=logged.text if is_node else None,
        time=logged.time,
        end_time=logged.end_time,
        photo=logged.frame and picture_file(logged.frame),
        is_feature=logged.kind != "defect",
    )
