"""Finds the folder for a survey's report, and puts its new records there."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock

from sewerlens.core.errors import ReportError
from sewerlens.core.files import UniqueNames
from sewerlens.survey.archive.catalog import Catalog
from sewerlens.survey.archive.index import Archive
from sewerlens.survey.records import Survey
from sewerlens.survey.records.layout import ANNOTATED_VIDEO, SCAN, TRACKED
from sewerlens.survey.records.tracked import FootageSeen
from sewerlens.survey.report.folder import ReportFolder
from sewerlens.survey.report.owned import lock_for
from sewerlens.survey.report.pipes import INDEX
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.identity import look_up
from sewerlens.survey.scan.stored import Scan

# A damaged file's frames beside the damage may differ from the repaired file's.
_SAME_RECORDING_SHARE = 0.9


class Placed(NamedTuple):
    """A report in its folder, and where the one that it took the place of has gone."""

    folder: Path
    survey: Survey
    set_aside: Path | None = None


def index_link(folder: Path) -> str | None:
    """From a report's page to its index, if it has one."""
    return f"../{INDEX}" if Archive.around(folder) else None


def publish(draft: Path, folder: Path, index: str | None) -> Survey:
    """Move the records in `draft` into a report's folder, and make its page and tables anew."""
    report = ReportFolder(folder)
    outdated = [ANNOTATED_VIDEO]
    if report.tracked:
        report.keep_decisions()
        if report.machine.survey.report_id == ReportFolder(draft).machine.survey.report_id:
            outdated = []
    report.owned.publish(draft, last=TRACKED, remove=outdated, finished=False)
    return ReportFolder(folder).refresh(index)[0]


class Destination(ABC):
    """Where the reports of one call go."""

    def __init__(self, out: Path) -> None:
        self.out = out

    @abstractmethod
    def known_at(self, location: str) -> Iterable[FootageSeen]:
        """The footage that has been found at that path before."""

    @abstractmethod
    def reports_at(self, location: str) -> Iterable[ReportFolder]:
        """The reports of that footage."""

    @abstractmethod
    def lock(self, footage: FootageSeen) -> BaseFileLock:
        """Held while that footage is inspected, so that no other process does so too."""

    @abstractmethod
    def report_of(self, files: FootageFiles, footage: FootageSeen) -> ReportFolder | None:
        """The report that this footage has already."""

    @abstractmethod
    def add(self, draft: Path, name: str, footage: FootageSeen, scan: Scan) -> Placed:
        """Make a report of the records in `draft`, for footage that has none."""


class SingleFolder(Destination):
    """The folder is the report. One of other footage makes way, unless it has been reviewed."""

    def known_at(self, location: str) -> Iterable[FootageSeen]:
        tracked = ReportFolder(self.out).tracked
        known = tracked.footage if tracked else None
        return [known] if known and known.location == location else []

    def reports_at(self, location: str) -> Iterable[ReportFolder]:
        return [ReportFolder(self.out)] if self.known_at(location) else []

    def lock(self, footage: FootageSeen) -> BaseFileLock:
        return lock_for(self.out, "footage")

    def report_of(self, files: FootageFiles, footage: FootageSeen) -> ReportFolder | None:
        report = ReportFolder(self.out)
        if not report.tracked:
            return None
        if look_up(files, footage, {report.tracked.identity: self.out}):
            return report
        if report.has_review:
            raise ReportError(f"{self.out} holds a review of other footage; choose another folder")
        return None

    def add(self, draft: Path, name: str, footage: FootageSeen, scan: Scan) -> Placed:
        return _take_over(draft, self.out)


class Subfolders(Destination):
    """Each survey has a subfolder. `planned` are the names that this call's surveys want."""

    def __init__(self, out: Path, planned: Collection[str]) -> None:
        super().__init__(out)
        self._planned = planned
        self._catalog = Catalog(out, brief=True)
        self._catalog_in_use = threading.Lock()

    def known_at(self, location: str) -> Iterable[FootageSeen]:
        with self._catalog_in_use:
            if not self._catalog.at(location):  # Another process may have read it since.
                self._catalog.update(only_new=True)
            return self._catalog.at(location).values()

    def reports_at(self, location: str) -> Iterable[ReportFolder]:
        with self._catalog_in_use:
            return [ReportFolder(self.out / name) for name in self._catalog.at(location)]

    def lock(self, footage: FootageSeen) -> BaseFileLock:
        # Lock files stay, so many surveys share each.
        return lock_for(self.out, f"footage-{footage.hash[:3]}")

    def report_of(self, files: FootageFiles, footage: FootageSeen) -> ReportFolder | None:
        catalog = self._catalog
        with self._catalog_in_use:
            if footage.hash not in catalog.by_identity:  # Another process may just have added it.
                catalog.update(only_new=True)
                for name in catalog.at(footage.location):
                    catalog.read(name)
            found = look_up(files, footage, catalog.by_identity)
        return ReportFolder(self.out / found) if found else None

    def add(self, draft: Path, name: str, footage: FootageSeen, scan: Scan) -> Placed:
        with self._catalog_in_use:
            earlier = [self.out / known for known in self._catalog.at(footage.location)]
        if folder := next((folder for folder in earlier if _is_outdone(folder, scan)), None):
            placed = _take_over(draft, folder)
        else:
            # Made whole first, so that no other process ever sees half a report.
            survey = publish(draft, finished := draft.with_name("report"), f"../{INDEX}")
            with lock_for(self.out):
                placed = Placed(finished.rename(self._free_folder(name)), survey)
        with self._catalog_in_use:
            self._catalog.read(placed.folder.name)
        return placed

    def _free_folder(self, name: str) -> Path:
        present = os.listdir(self.out)
        if name.casefold() not in map(str.casefold, present):
            return self.out / name
        return UniqueNames(self.out / used for used in (*present, *self._planned)).claim(
            self.out / name
        )


def _take_over(draft: Path, folder: Path) -> Placed:
    with lock_for(folder):
        earlier = ReportFolder(folder)
        aside = earlier.set_aside() if earlier.tracked else None
        return Placed(folder, publish(draft, folder, index_link(folder)), aside)


def _is_outdone(folder: Path, scan: Scan) -> bool:
    """Whether that report is of a poorer copy of this recording, and nobody has reviewed it.

    Recorders reuse file names, so the name alone is no reason to take a pipe out of the index.
    """
    earlier = Scan.load(folder / SCAN)
    if earlier is None or ReportFolder(folder).has_review:
        return False
    pictures = {frame.fingerprint for frame in scan.frames}
    shared = [frame.fingerprint in pictures for frame in earlier.inspected if frame.fingerprint]
    return sum(shared) >= _SAME_RECORDING_SHARE * len(shared)
