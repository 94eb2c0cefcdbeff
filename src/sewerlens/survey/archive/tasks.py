"""One attempt at one survey: the same on a thread here and on a worker of a cluster."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from filelock import BaseFileLock, Timeout

from sewerlens.core.errors import InputError, TableError
from sewerlens.survey.archive.placing import Destination, SingleFolder, Subfolders
from sewerlens.survey.archive.updating import Job, SurveyResult, Updater
from sewerlens.survey.records import CodeTable
from sewerlens.survey.records.tracked import FootageSeen
from sewerlens.survey.scan.identity import identify
from sewerlens.survey.scan.models import Models
from sewerlens.survey.settings import Settings

_LOCK_POLL_SECONDS = 0.5


class StoppedError(Exception):
    """Unwinds a survey whose command has ended."""


@dataclass(frozen=True)
class Call:
    """What all the surveys of a call share.

    Attributes:
        is_many: Whether each gets a subfolder of `out`.
        planned: Subfolders that its surveys want, and that a numbered name must not take.
        codes: The table that `settings` names.
    """

    out: Path
    is_many: bool
    planned: Collection[str]
    settings: Settings
    codes: CodeTable

    def destination(self) -> Destination:
        """Where its reports go."""
        return Subfolders(self.out, self.planned) if self.is_many else SingleFolder(self.out)


@dataclass(frozen=True)
class Task:
    """A survey that is due.

    Attributes:
        originals: By their footage's hash, the earlier jobs that it may be a copy of.
        waits: Whether to wait if another process is working on the same footage.
    """

    job: Job
    originals: Mapping[str, Job] = field(default_factory=dict)
    waits: bool = False


class Attempt(NamedTuple):
    """What came of a task. Without a `result`, it is to be tried again after the others."""

    result: SurveyResult | None = None
    footage: FootageSeen | None = None
    lost_workers: bool = False


class Workers(Protocol):
    """Where tasks run."""

    @property
    def capacity(self) -> int:
        """How many unfinished tasks they should have."""

    def working_on(self, call: Call) -> AbstractContextManager[None]:
        """Refuses a wrong model or server. When the block ends, unfinished tasks are stopped."""

    def submit(self, task: Task) -> Future[Attempt]:
        """Start it, or have it wait its turn."""

    def first_finished(self, futures: Collection[Future[Attempt]]) -> Future[Attempt]:
        """Waits until one of them is."""

    def attempt_of(self, future: Future[Attempt]) -> Attempt:
        """A finished task's. A fault that would meet every other survey too is raised."""


class TaskRunner:
    """Does the tasks of one call. Threads may share it."""

    def __init__(self, call: Call, models: Models) -> None:
        self._destination = call.destination()
        self._updater = Updater(self._destination, models, call.settings, call.codes)

    def attempt(self, task: Task, on_progress: Callable[[float], None]) -> Attempt:
        """`on_progress` gets the share that is scanned, and may raise to stop the work."""
        job, footage = task.job, None
        try:
            job.check_files()
            footage = identify(job.files, self._destination.known_at)
            if original := task.originals.get(footage.hash):
                _check_copy(job, original)
            lock = self._destination.lock(footage)
            with _waited_for(lock, on_progress) if task.waits else lock.acquire(blocking=False):
                result = self._updater.update(job, footage, on_progress)
            if original:
                result = replace(result, notes=(f"the same footage as {original.files.source}",))
        except Timeout:
            return Attempt()
        except InputError as error:
            result = failure(job, self._destination.out, str(error))
        return Attempt(result, footage)


def failure(job: Job, out: Path, why: str) -> SurveyResult:
    """The result of a survey that got no new report."""
    return SurveyResult(job.files.path, out, "failed", None, why)


def _waited_for(
    lock: BaseFileLock, on_progress: Callable[[float], None]
) -> AbstractContextManager[object]:
    while True:
        with suppress(Timeout):
            return lock.acquire(timeout=_LOCK_POLL_SECONDS)
        on_progress(0)


def _check_copy(job: Job, original: Job) -> None:
    pipes, first_pipes = ([row.pipe for row in rows] for rows in (job.rows, original.rows))
    if pipes and first_pipes and pipes != first_pipes:
        raise TableError(
            f"it is the same footage as {original.files.source}, "
            "but the sheet gives it another pipe"
        )
