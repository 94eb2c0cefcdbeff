"""Finds the saved reviews that a user names, and the report that each belongs to."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from natsort import natsorted

from sewerlens.core.errors import ReportError
from sewerlens.core.versioned import read_versioned, stored_version
from sewerlens.survey.archive.index import Archive
from sewerlens.survey.records.layout import EARLIER, OBSERVATIONS, TRACKED
from sewerlens.survey.report.folder import ReportFolder
from sewerlens.survey.review.decisions import Review
from sewerlens.survey.review.format_1 import FirstReview

_DEEPEST = 3


def review_files(given: Iterable[Path]) -> Iterator[Path]:
    """Files as given, and each folder's saved reviews; a folder with none stands for itself."""
    for path in given:
        # A browser saves a second file of one name as `a.review (1).json`.
        inside = path.glob("[!.]*") if path.is_dir() else ()
        names = (
            file
            for file in inside
            if "review" in file.stem.lower() and file.suffix.lower() == ".json"
        )
        yield from natsorted(names) or [path]


def read_review(file: Path) -> Review | FirstReview:
    """In the format in which it was saved."""
    if file.is_dir():
        raise ReportError(f"{file}: no saved reviews (*.review.json) in this folder")
    kind = FirstReview if stored_version(file, ReportError) == 1 else Review
    saved: Review | FirstReview = read_versioned(kind, file, ReportError)  # type: ignore[assignment]
    return saved


class ReportFinder:
    """Looks in the `given` folder; or else near the file, where it was made, and here."""

    def __init__(self, given: Path | None) -> None:
        self._given = given.parent if given and given.is_file() else given
        self._archives: dict[Path, Archive] = {}

    def archive_around(self, folder: Path) -> Archive | None:
        """As `Archive.around`, but each is opened once for all the reviews."""
        archive = Archive.around(folder)
        return archive and self._archives.setdefault(archive.root, archive)

    def find(self, saved: Review | FirstReview, file: Path) -> Path:
        """The nearest report of the review's footage."""
        wanted = saved.source_digest if isinstance(saved, Review) else saved.report_id
        level = [self._given] if self._given else [file.parent, Path(saved.folder), Path()]
        level = list(filter(os.path.isdir, level))
        for _ in range(_DEEPEST + 1):
            if found := next((folder for folder in level if _is_known_as(folder, wanted)), None):
                return found
            level = [below for folder in level for below in self._below(folder, wanted)]
        raise ReportError(
            f"{file}: cannot find the report of {saved.source or 'the footage'} that this review "
            "was made in; give its folder with --report"
        )

    def _below(self, folder: Path, wanted: str) -> list[Path]:
        if (archive := Archive(Path(os.path.realpath(folder)))).exists:
            entries = self._archives.setdefault(archive.root, archive).catalog.entries
            named = [folder / name for name, entry in entries.items() if wanted in entry.ids]
            return named or sorted(folder.glob(f"*/{EARLIER}/*"))
        with contextlib.suppress(OSError):
            return sorted(path for path in folder.glob("[!.]*") if path.is_dir())
        return []


def _is_known_as(folder: Path, wanted: str) -> bool:
    if not any(os.path.isfile(folder / name) for name in (OBSERVATIONS, TRACKED)):
        return False
    with contextlib.suppress(ReportError):
        survey = ReportFolder(folder).machine.survey
        return wanted in (survey.source_digest, survey.report_id, *survey.earlier_report_ids)
    return False
