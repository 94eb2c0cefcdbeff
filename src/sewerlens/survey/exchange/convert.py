"""Writes a report or an exchange file in any of the formats."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from sewerlens.core.errors import ExchangeError, UsageError
from sewerlens.standards.formats.choice import WRITERS, counted
from sewerlens.standards.formats.pacp import find_tables
from sewerlens.standards.formats.writing import Tally
from sewerlens.standards.inspections import Inspection
from sewerlens.survey.exchange.grade import Scheme, grader
from sewerlens.survey.exchange.photos import copy_photo, name_for, read_photo
from sewerlens.survey.exchange.reports import for_export
from sewerlens.survey.exchange.sources import OPERATOR_LOGS, REPORTS, AnyPath, read_source
from sewerlens.survey.records import OBSERVATIONS, report_folders

Format = Literal["isybau", "ribx", "en13508", "pacp", "csv", "gpkg"]


@dataclass(frozen=True)
class Conversion:
    """What was written.

    Attributes:
        observations: The rows, with those for the nodes and for both ends of a stretch.
        waiting: How many of a report's observations nobody has reviewed.
        left_out: For each field that the format cannot hold, how many values it had.
        errors: A line for each pipe that could not be read or written.
    """

    path: Path
    pipes: int
    observations: int
    waiting: int
    left_out: Counter[str]
    notes: list[str]
    errors: list[str]


def convert(
    source: AnyPath,
    to: Format,
    out: AnyPath,
    *,
    unreviewed: bool = False,
    operator: bool = False,
    surveys: AnyPath | None = None,
    crs: str | None = None,
    scheme: Scheme = "isybau",
    grades: AnyPath | None = None,
    encoding: str | None = None,
) -> Conversion:
    """Convert between formats; see docs/exchange.md. If no pipe can be written, nothing is.

    Args:
        source: A report, a folder of reports, or an exchange file.
        to: The format.
        out: The file to write; for `pacp`, a folder.
        unreviewed: Also write a report's unreviewed observations, marked as a model's.
        operator: Write the operator's log that the reports hold, and not their observations.
        surveys: A sheet or exchange file with the facts that the pipes lack.
        crs: For `gpkg`, the coordinate system, such as `EPSG:25832`.
        scheme: For `gpkg`, how the pipes are graded.
        grades: For `gpkg` with the scheme `pacp`, a CSV file with the grade of each code.
        encoding: The code page of tables that are not in Unicode.
    """
    path = Path(out)
    _check_call(to, path, [Path(given) for given in (source, surveys, grades) if given])
    grade = grader(scheme, grades, encoding)
    log = read_source(source, surveys, encoding, operator=operator)
    waiting, photos = 0, dict[Path, tuple[Path | None, str]]()
    if log.format == REPORTS:
        waiting = sum(e.review == "unreviewed" for run in log.inspections for e in run.entries)
        log.inspections = [for_export(run, unreviewed) for run in log.inspections]
    if log.format in (REPORTS, OPERATOR_LOGS):
        folder = path / "photos" if to == "pacp" else path.with_name(f"{path.stem}_photos")
        log.inspections = [_with_photos_in(folder, run, photos) for run in log.inspections]
    for run in log.inspections:  # A table, too, may list what a reviewer rejected.
        run.entries = [entry for entry in run.entries if entry.review != "rejected"]
    tally = Tally()
    try:
        if to == "gpkg":
            from sewerlens.standards.formats import geopackage  # GDAL is slow to load.

            geopackage.write(log, path, tally, crs, grade)
        else:
            WRITERS[to](log, path, tally)
    except ExchangeError as error:
        raise ExchangeError("\n".join([*log.errors, str(error), "nothing was written"])) from error
    for target, (home, name) in photos.items():
        if photo := read_photo(home, name):
            copy_photo(photo, target)
    left_out = tally.left_out + (Counter() if tally.kept_the_rest else log.unread)
    notes = [*log.notes, *_notes(to, left_out, tally.wanted, waiting, unreviewed)]
    errors = log.errors + tally.errors
    return Conversion(path, tally.pipes, tally.rows, waiting, left_out, notes, errors)


def _check_call(to: str, out: Path, inputs: list[Path]) -> None:
    if to not in get_args(Format):
        raise UsageError(f"'{to}' is no format; choose one of {', '.join(get_args(Format))}")
    if out.exists() and out.is_dir() != (to == "pacp"):
        raise UsageError(f"{out}: for {to}, --out must be a {'folder' if to == 'pacp' else 'file'}")
    if not out.exists():
        return
    written = find_tables(out).values() if to == "pacp" else [out]
    read = [
        file for given in inputs if given.exists() for file in (given, *find_tables(given).values())
    ]
    if any(file.samefile(other) for file in written for other in read):
        raise UsageError(f"{out} is an input; choose another --out")
    is_reports_own = out.stem in (Path(OBSERVATIONS).stem, "pipe_facts", "report", "pipes")
    if is_reports_own and to != "pacp" and report_folders(out.parent):
        raise UsageError(f"{out} belongs to a report; choose another --out")


def _with_photos_in(
    folder: Path, inspection: Inspection, photos: dict[Path, tuple[Path | None, str]]
) -> Inspection:
    """Points the entries at copies in `folder`, and lists the copies to make in `photos`."""
    entries = []
    for entry in inspection.entries:
        copy = None
        if entry.photo and (photo := read_photo(inspection.folder, entry.photo)):
            copy = f"{folder.name}/{name_for(photo, entry.photo)}"
            photos[folder.parent / copy] = inspection.folder, entry.photo
        entries.append(entry.model_copy(update={"photo": copy}))
    return replace(inspection, entries=entries)


def _notes(
    to: str, left_out: Counter[str], wanted: Counter[str], waiting: int, unreviewed: bool
) -> list[str]:
    notes = []
    if left_out:
        notes.append(f"Left out of the {to} output: {counted(left_out, None)}")
    if wanted:
        notes.append(f"{to} expects these; give them in the sheet (--surveys): {counted(wanted)}")
    if waiting:
        fate = "are marked as a model's" if unreviewed else "are left out; --unreviewed adds them"
        notes.append(f"{waiting} observation(s) still wait for review, and {fate}")
    return notes
