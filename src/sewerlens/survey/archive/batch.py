"""A day's work: a report for each survey, and an index over them."""

import os
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from sewerlens.client.client import Client
from sewerlens.core.errors import InputError, ReportError, UsageError
from sewerlens.core.files import AnyPath, UniqueNames, as_paths
from sewerlens.survey.archive.copies import group_copies
from sewerlens.survey.archive.dispatch import hand_out
from sewerlens.survey.archive.exclusions import Exclusions
from sewerlens.survey.archive.finding import find_surveys
from sewerlens.survey.archive.index import INDEX_FILES, Archive
from sewerlens.survey.archive.placing import Destination
from sewerlens.survey.archive.sheet import read_sheet
from sewerlens.survey.archive.tasks import Call, Workers
from sewerlens.survey.archive.threads import SURVEYS_AT_ONCE, Threads
from sewerlens.survey.archive.unreported import Attempts
from sewerlens.survey.archive.updating import Job, SurveyResult, written_with
from sewerlens.survey.codes import read_codes
from sewerlens.survey.logs.files import KnownSurvey, share_logs
from sewerlens.survey.records import PipeFacts
from sewerlens.survey.records.layout import OBSERVATIONS, REPORT_FILES
from sewerlens.survey.report.folder import ReportFolder
from sewerlens.survey.report.owned import LEDGER
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.identity import location_of, stamp_of
from sewerlens.survey.scan.models import EmbeddedModels, ServedModels
from sewerlens.survey.settings import Settings

_RESERVED_NAMES = (*INDEX_FILES, LEDGER, OBSERVATIONS, REPORT_FILES)
_INDEX_EVERY_SECONDS = 300


def inspect(
    inputs: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    clients: Client | Sequence[Client] = (),
    settings: Settings | None = None,
    surveys: AnyPath | None = None,
    *,
    exclude: str | Iterable[str] = (),
    jobs: int = SURVEYS_AT_ONCE,
) -> list[SurveyResult]:
    """Write a report for each survey. One that fails does not stop the rest.

    Args:
        inputs: Videos, stills, and folders of either.
        out: The folder for the report, or for a subfolder for each when there are several.
        clients: One for each model; by default the starter, in an embedded Triton that is started
            only if some footage has no stored scan.
        settings: For every survey.
        surveys: A CSV that gives each file its pipe facts and unit.
        exclude: Names or paths of files and folders to leave out. `*` stands for any text.
        jobs: How many surveys are inspected at once.
    """
    sheet = Path(surveys) if surveys else None
    batch = Batch(as_paths(inputs), Path(out), settings or Settings(), sheet, as_paths(exclude))
    given = [clients] if isinstance(clients, Client) else clients
    with ExitStack() as stack:
        models = ServedModels(given) if given else EmbeddedModels(stack)
        results = list(batch.run(Threads(models, min(jobs, len(batch.jobs)))))
    positions = {job.files.path: position for position, job in enumerate(batch.jobs)}
    return sorted(results, key=lambda result: positions[result.source])


class Batch:
    """Plans the work, so that a wrong call is refused before anything is written.

    Attributes:
        jobs: One for each survey.
        sizes: The bytes of each survey's footage, by its path.
        is_many: Whether each gets a subfolder.
        notes: On files and sheet rows that found no partner.
        errors: On the parts of logs that could not be read.
    """

    def __init__(
        self,
        inputs: list[Path],
        out: Path,
        settings: Settings,
        sheet: Path | None,
        exclude: Sequence[Path] = (),
    ) -> None:
        self._settings = settings
        codes = read_codes(Path(settings.codes), settings.encoding) if settings.codes else {}
        self.notes: list[str] = []
        exclusions = Exclusions(exclude, inputs)
        found = find_surveys(inputs, self.notes.append, exclusions.leave_out)
        if exclusions.left_out and not found:
            raise UsageError("every input is excluded")
        self.notes += exclusions.notes()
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
        self.sizes = {job.files.path: _size_of(job.files) for job in self.jobs}
        self._attempts = Attempts(
            inputs, self.jobs if self.is_many else (), table, exclusions.left_out
        )
        wanted = {job.name.casefold() for job in self.jobs}
        numbered = [name for name in wanted if name.rpartition("-")[0] in wanted]
        self.call = Call(out, self.is_many, numbered, settings, codes)
        self.errors: list[str] = []
        if settings.logs:
            self._share_logs(settings)

    def run(self, workers: Workers) -> Generator[SurveyResult, None, None]:
        """Inspect each survey. The index is written now and then, and at the end whatever happens.

        A wrong model or server is refused before anything is written.
        """
        with ExitStack() as last, workers.working_on(self.call):
            if self._archive and not self._archive.exists:
                self._write_index()
            last.callback(self._write_index)
            indexed_at = time.monotonic()
            for job, result, footage in hand_out(self.groups(), workers, self.call.out):
                error = None if result.survey else result.error
                self._attempts.note(location_of(job.files), footage, error)
                if time.monotonic() - indexed_at > _INDEX_EVERY_SECONDS:
                    self._write_index()
                    indexed_at = time.monotonic()
                yield result

    def groups(self) -> list[list[Job]]:
        """The jobs, with those together that may be copies of each other."""
        return group_copies(self.jobs, self.sizes)

    def _share_logs(self, settings: Settings) -> None:
        destination = self.call.destination()
        known = [KnownSurvey(job.files, _pipes_of(job, settings, destination)) for job in self.jobs]
        logs = share_logs(as_paths(settings.logs), settings.encoding, known)
        self.jobs = [replace(job, logs=logs.by_survey.get(job.files.path, ())) for job in self.jobs]
        self.notes += logs.notes
        self.errors += logs.errors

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

    def _write_index(self) -> None:
        if archive := self._archive:
            archive.write_index(lambda others: self._attempts.added_to(others, archive.catalog))


def _size_of(files: FootageFiles) -> int:
    try:
        return stamp_of(files)[1]
    except InputError:  # Its own task will tell of that.
        return 0


def _pipes_of(job: Job, settings: Settings, destination: Destination) -> list[PipeFacts]:
    """As this call has them, or else as the footage's report does."""
    if given := [row.pipe for row in job.rows] or {settings.pipe} - {PipeFacts()}:
        return list(given)
    with suppress(InputError):  # The survey's own turn will report it.
        for report in destination.reports_at(location_of(job.files)):
            # Recorders reuse file names.
            if report.machine.footage and report.machine.footage.size == _size_of(job.files):
                return list(report.facts.pipes.values())
    return []
