"""The index and the combined tables over every report in a folder, and the surveys without one."""

import contextlib
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from natsort import natsorted
from pydantic import Field

from sewerlens.core.errors import ReportError
from sewerlens.core.manifest import Record
from sewerlens.core.spreadsheet import csv_text, write_csv_text
from sewerlens.core.versioned import read_versioned, write_versioned
from sewerlens.survey.archive.catalog import Catalog
from sewerlens.survey.records import PipeFacts
from sewerlens.survey.records.layout import OBSERVATIONS_CSV
from sewerlens.survey.report.owned import OwnedFolder, lock_for
from sewerlens.survey.report.pipes import (
    INDEX,
    PIPES_CSV,
    failed_row,
    missing_row,
    write_work_list,
)
from sewerlens.survey.report.spreadsheet import COLUMNS

NOT_INSPECTED = "not_inspected.json"
NOT_REACHED = "not reached"
INDEX_FILES = (INDEX, PIPES_CSV, OBSERVATIONS_CSV, NOT_INSPECTED)

_FORMAT_1_STATE = ".sewerlens-index.json"
_FORMAT_1_HEADING = b'<p class="kicker">Sewer survey reports</p>'
_HEADING_WITHIN = 1 << 16


class Unreported(Record):
    """A survey that has no report. `location` is its footage's full path, if that is known."""

    source: str
    location: str = ""
    why: str = ""
    pipes: tuple[PipeFacts, ...] = ()


class NotInspected(Record):
    """The contents of `not_inspected.json`: all that the reports themselves cannot tell the index.

    Attributes:
        failed: Footage that could not be read, or was not reached.
        missing: By the sheet's full path, its rows that no footage matched.
    """

    format_version: int = 2
    failed: tuple[Unreported, ...] = ()
    missing: dict[str, tuple[Unreported, ...]] = Field(default_factory=dict)


class _FirstState(Record):
    format_version: int = 1
    faults: dict[str, str]


class Archive:
    """A folder of reports, in which several processes may work at once."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.owned = OwnedFolder(root, (NOT_INSPECTED,), self._unlisted_files)

    @classmethod
    def around(cls, report: Path) -> "Archive | None":
        """The archive that holds that report's folder, if one does."""
        archive = cls(report.resolve().parent)
        return archive if archive.exists else None

    @property
    def exists(self) -> bool:
        """Whether the folder has been given an index."""
        try:
            return INDEX in self.owned.ledger().files
        except ReportError:
            return False

    @cached_property
    def catalog(self) -> Catalog:
        """Its reports."""
        return Catalog(self.root)

    def check(self) -> None:
        """Refuse, by name, any file that is in the index's way."""
        self.owned.check(INDEX_FILES)

    def write_index(self, change: Callable[[NotInspected], NotInspected] | None = None) -> None:
        """From the reports as they are now, and after any `change` to the list of the rest."""
        with lock_for(self.root):
            self.catalog.update()
            others = self._not_inspected()
            others = _still_there(change(others) if change else others)
            entries = [self.catalog.entries[name] for name in natsorted(self.catalog.entries)]
            rows = [row for entry in entries for row in entry.rows]
            for failed in others.failed:
                pipes = failed.pipes or (PipeFacts(),)
                rows += (failed_row(failed.source, pipe, failed.why) for pipe in pipes)
            missing = {row.source: row for listed in others.missing.values() for row in listed}
            rows += (missing_row(file, pipe) for file in missing for pipe in missing[file].pipes)
            with self.owned.replacing(last=INDEX) as draft:
                write_versioned(others, draft / NOT_INSPECTED)
                table = csv_text([COLUMNS]) + "".join(entry.table for entry in entries)
                write_csv_text(draft / OBSERVATIONS_CSV, table)
                write_work_list(draft, rows)
            (self.root / _FORMAT_1_STATE).unlink(missing_ok=True)
            self.catalog.save()

    def _not_inspected(self) -> NotInspected:
        if (self.root / NOT_INSPECTED).exists():
            return read_versioned(NotInspected, self.root / NOT_INSPECTED, ReportError)
        if not (self.root / _FORMAT_1_STATE).exists():
            return NotInspected()
        faults = read_versioned(_FirstState, self.root / _FORMAT_1_STATE, ReportError).faults
        reported = {entry.source for entry in self.catalog.entries.values()}
        failed = (
            Unreported(source=source, why=why)
            for source, why in faults.items()
            if not (why == NOT_REACHED and source in reported)
        )
        return NotInspected(failed=tuple(failed))

    def _unlisted_files(self) -> tuple[str, ...]:
        with contextlib.suppress(ReportError):
            read_versioned(NotInspected, self.root / NOT_INSPECTED, ReportError)
            return INDEX_FILES
        # A copy may have lost format 1's hidden file, so its index is also known by its heading.
        is_first_format = (self.root / _FORMAT_1_STATE).exists()
        with contextlib.suppress(OSError), (self.root / INDEX).open("rb") as page:
            is_first_format = _FORMAT_1_HEADING in page.read(_HEADING_WITHIN)
        return (INDEX, OBSERVATIONS_CSV) if is_first_format else ()


def _still_there(others: NotInspected) -> NotInspected:
    """Without footage that was deleted. If its whole folder is missing, it may be only offline."""
    failed = (
        survey
        for survey in others.failed
        if os.path.lexists(survey.location) or not os.path.isdir(os.path.dirname(survey.location))
    )
    in_order = natsorted(failed, key=lambda survey: (survey.source, survey.location))
    return others.model_copy(update={"failed": tuple(in_order)})
