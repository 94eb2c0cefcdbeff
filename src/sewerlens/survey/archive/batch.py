"""A day's work: a report for each survey, and an index over them."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import Timeout

from sewerlens.client.client import Client
from sewerlens.core.errors import InputError, ReportError, TableError, UsageError
from sewerlens.core.files import AnyPath, UniqueNames, as_paths
from sewerlens.survey.archive.finding import find_surveys
from sewerlens.survey.archive.index import INDEX_FILES, Archive
from sewerlens.survey.archive.placing import Destination, SingleFolder, Subfolders
from sewerlens.survey.archive.sheet import read_sheet
from sewerlens.survey.archive.unreported import Attempts
from sewerlens.survey.archive.updating import Job, SurveyResult, Updater, written_with
from sewerlens.survey.codes import read_codes
from sewerlens.survey.records.layout import OBSERVATIONS, REPORT_FILES
from sewerlens.survey.records.tracked import FootageSeen
from sewerlens.survey.report.folder import ReportFolder
from sewerlens.survey.report.owned import LEDGER
from sewerlens.survey.review.dataset import DEFAULT_DATASET
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.identity import identify, location_of
from sewerlens.survey.scan.models import EmbeddedModels, Models, ServedModels
from sewerlens.survey.settings import Settings

_RESERVED_NAMES = (*INDEX_FILES, LEDGER, OBSERVATIONS, REPORT_FILES, DEFAULT_DATASET)
_INDEX_EVERY_SECONDS = 300

Progress = Callable[[FootageFiles, float], None]


def inspect(
    inputs: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    clients: Client | Sequence[Client] = (),
    settings: Settings | None = None,
    surveys: AnyPath | None = None,
) -> list[SurveyResult]:
    """Write a report for each survey. One that fails does not stop the rest.

    Args:
        inputs: Videos, stills, and folders of either.
        out: The folder for the report, or for a subfolder for each when there are several.
        clients: One for each model; by default the starter, in an embedded Triton that is started
            only if some footage has no stored scan.
        settings: For every survey.
        surveys: A CSV that gives each file its pipe facts and unit.
    """
    sheet = Path(surveys) if surveys else None
    batch = Batch(as_paths(inputs), Path(out), settings or Settings(), sheet)
    given = [clients] if isinstance(clients, Client) else clients
    with ExitStack() as stack:
        results = list(batch.run(ServedModels(given) if given else EmbeddedModels(stack)))
    positions = {job.files.path: position for position, job in enumerate(batch.jobs)}
    return sorted(results, key=lambda result: positions[result.source])


class Batch:
    """Plans the work, so that a wrong call is refused before anything is written.

    Attributes:
        jobs: One for each survey.
        is_many: Whether each gets a subfolder.
        notes: On files and sheet rows that found no partner.
    """

    def __init__(
        self, inputs: list[Path], out: Path, settings: Settings, sheet: Path | None
    ) -> None:
        self._settings = settings
        self._codes = read_codes(Path(settings.codes), settings.encoding) if settings.codes else {}
        self.notes: list[str] = []
        found = find_surveys(inputs, self.notes.append)
        if len(found) > 1 and settings.distance_log:
            raise UsageError(
                "one distance log cannot serve several surveys; name each in the sheet"
            )
        # A folder of videos grows from day to day, so even with one it gets subfolders.
        is_many = len(found) != 1 or (not found[0][0].stills and inputs[0] != found[0][0].path)
        self.is_many = is_many or Archive(out).exists
        self._archive = Archive(out) if self.is_many else Archive.around(out)
        self._refuse_others_files(out)

        table = read_sheet(sheet, settings.encoding) if sheet else None
        rows, notes = table.match([files.path for files, _ in found]) if table else ({}, [])
        self.notes += notes
        names = UniqueNames(map(Path, _RESERVED_NAMES))
        self.jobs = [
            Job(files, names.claim(Path(name)).name, rows.get(files.path, ()))
            for files, name in found
        ]
        self._attempts = Attempts(inputs, self.jobs if self.is_many else (), table)
        self._destination: Destination = (
            Subfolders(self._archive, [job.name for job in self.jobs])
            if self._archive and self.is_many
            else SingleFolder(out)
        )

    def run(
        self, models: Models, on_progress: Progress = lambda files, share: None
    ) -> Iterator[SurveyResult]:
        """Inspect each survey. The index is written now and then, and at the end whatever happens.

        A survey that another process is working on is left until last.
        """
        updater = Updater(self._destination, models, self._settings, self._codes)
        models.describe()  # A wrong model or server is refused before anything is written.
        if self._archive and not self._archive.exists:
            self._write_index()
        waiting: deque[tuple[Job, bool]] = deque((job, False) for job in self.jobs)
        first_with: dict[str, Job] = {}
        indexed_at = time.monotonic()
        try:
            while waiting:
                job, is_last_try = waiting.popleft()
                progress = partial(on_progress, job.files)
                result = self._attempt(updater, job, first_with, progress, wait=is_last_try)
                if result is None:
                    waiting.append((job, True))
                    continue
                if time.monotonic() - indexed_at > _INDEX_EVERY_SECONDS:
                    self._write_index()
                    indexed_at = time.monotonic()
                yield result
        finally:
            self._write_index()

    def _refuse_others_files(self, out: Path) -> None:
        if os.path.lexists(out) and not out.is_dir():
            raise UsageError(f"{out} is a file; give a folder for the reports")
        try:
            if self.is_many and OBSERVATIONS in ReportFolder(out).owned.ledger().files:
                raise UsageError(
                    f"{out} holds the report of a single survey; choose another folder"
                )
            if self._archive:
                self._archive.check()
            if not self.is_many:
                ReportFolder(out).owned.check(written_with(self._settings))
        except ReportError as error:
            raise UsageError(str(error)) from error

    def _attempt(
        self,
        updater: Updater,
        job: Job,
        first_with: dict[str, Job],
        on_progress: Callable[[float], None],
        *,
        wait: bool,
    ) -> SurveyResult | None:
        """None if it should be tried again after the others. `first_with` is by footage."""
        footage: FootageSeen | None = None
        try:
            if job.files.path.is_dir() and not job.files.stills:
                raise InputError("no images or videos in this folder")
            footage = identify(job.files, self._destination.known_at)
            original = first_with.setdefault(footage.hash, job)
            if original is not job and not wait:
                return None
            _check_copy(job, original)
            with self._destination.lock(footage).acquire(blocking=wait):
                result = updater.update(job, footage, on_progress)
            if original is not job:
                result = replace(result, notes=(f"the same footage as {original.files.path}",))
        except Timeout:
            return None
        except InputError as error:
            result = SurveyResult(job.files.path, self._destination.out, "failed", None, str(error))
        self._attempts.note(
            location_of(job.files), footage, None if result.survey else result.error
        )
        return result

    def _write_index(self) -> None:
        if archive := self._archive:
            archive.write_index(lambda others: self._attempts.added_to(others, archive.catalog))


def _check_copy(job: Job, original: Job) -> None:
    pipes, first_pipes = ([row.pipe for row in rows] for rows in (job.rows, original.rows))
    if pipes and first_pipes and pipes != first_pipes:
        raise TableError(
            f"it is the same footage as {original.files.path}, but the sheet gives it another pipe"
        )
