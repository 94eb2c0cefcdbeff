"""Reads whatever `convert`, `grade` and `compare` are given."""

from dataclasses import replace
from os import PathLike
from pathlib import Path, PureWindowsPath

from sewerlens.core.errors import ExchangeError, InputError, UsageError
from sewerlens.core.tables import Unit
from sewerlens.standards.formats.choice import read_exchange
from sewerlens.standards.formats.register import KnownPipe, read_register
from sewerlens.standards.inspections import Inspection, Log
from sewerlens.survey.exchange.operator_logs import logged_inspection
from sewerlens.survey.exchange.reports import inspection_of
from sewerlens.survey.records import OBSERVATIONS, Survey, report_folders
from sewerlens.survey.records.layout import REPORT

AnyPath = str | PathLike[str]
REPORTS, OPERATOR_LOGS = "reports", "operator logs"
_OF_ONE_SURVEY = dict.fromkeys(("direction", "date", "date_text", "inspector"))


def read_source(
    source: AnyPath,
    surveys: AnyPath | None = None,
    encoding: str | None = None,
    *,
    operator: bool = False,
) -> Log:
    """A report, a folder of reports, or an exchange file.

    Args:
        source: The file or folder.
        surveys: A sheet or exchange file with the facts that the source's pipes lack.
        encoding: The code page of tables that are not in Unicode.
        operator: Take the operator's log that the reports hold, and not their observations.
    """
    path = Path(source)
    is_report_file = path.name in (OBSERVATIONS, REPORT) and path.is_file()
    folders = report_folders(path.parent if is_report_file else path)
    if operator and not folders:
        raise UsageError(f"{path} is no report or folder of reports, so it holds no operator's log")
    log = _read_reports(folders, operator) if folders else read_exchange(path, encoding)
    if surveys:
        _complete(log, Path(surveys), encoding)
    if operator and not (log.inspections or log.errors):
        raise ExchangeError(f"{path} holds no operator's log; inspect with --logs or --captions")
    if not log.inspections:
        raise ExchangeError("\n".join(log.errors) or f"{path}: it holds no inspection of a pipe")
    return log


def _read_reports(folders: list[Path], operator: bool) -> Log:
    log, read = (
        (Log(OPERATOR_LOGS), logged_inspection) if operator else (Log(REPORTS), inspection_of)
    )
    for folder in folders:
        try:
            survey = Survey.load(folder)
        except InputError as error:
            log.errors.append(str(error))
        else:
            log.inspections += filter(None, (read(survey, run, folder) for run in survey.runs))
    return log


def _complete(log: Log, sheet: Path, encoding: str | None) -> None:
    register = read_register(sheet, encoding)
    log.crs = log.crs or register.crs
    log.notes += register.doubts
    by_id: dict[str | None, list[KnownPipe]] = {}
    by_video: dict[str, list[KnownPipe]] = {}
    for known in register.pipes:
        by_id.setdefault(known.pipe.id, []).append(known)
        by_video.setdefault(_stem(known.video), []).append(known)
    unmatched = 0
    for position, inspection in enumerate(log.inspections):
        rows = by_video.get(_stem(inspection.video), []) if inspection.video else []
        if pipe_id := inspection.pipe.id:
            rows = [row for row in rows if row.pipe.id in (None, pipe_id)]
        if len(rows) == 1:
            inspection = inspection.completed_by(rows[0].pipe)
            inspection = replace(inspection, unit=inspection.unit or rows[0].unit)
        elif pipe_id in by_id and pipe_id:
            inspection = _completed_by_all(inspection, by_id[pipe_id], register.is_sheet)
        else:
            unmatched += 1
        log.inspections[position] = inspection
    if unmatched:
        log.notes.append(f"{sheet} has no single row for {unmatched} pipe(s), by id or by video")


def _completed_by_all(inspection: Inspection, rows: list[KnownPipe], is_sheet: bool) -> Inspection:
    """Another survey of the pipe says what the pipe is, but not how this survey went."""
    for row in rows:
        is_this_survey = is_sheet and len(rows) == 1
        facts = row.pipe if is_this_survey else row.pipe.model_copy(update=_OF_ONE_SURVEY)
        unit: Unit | None = inspection.unit or (row.unit if is_this_survey else None)
        inspection = replace(inspection.completed_by(facts), unit=unit)
    return inspection


def _stem(video: str | None) -> str:
    return PureWindowsPath(video or "").stem.casefold()
