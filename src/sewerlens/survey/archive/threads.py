"""Surveys side by side in this process, so that one's quiet steps overlap another's busy ones."""

import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sewerlens.survey.archive.tasks import Attempt, Call, StoppedError, Task, TaskRunner
from sewerlens.survey.scan.models import Models

# Each survey has threads of its own for decoding and detecting, and holds its own frames.
SURVEYS_AT_ONCE = 2

# A survey that waits for a dead server ends only when its client is closed, which comes later.
_STOPPING_SECONDS = 10


class Threads:
    """`Workers` that share this process's models, and so its one embedded server.

    Args:
        capacity: Surveys at once. A single one runs on the caller's own thread.
        on_progress: Gets a survey's path, and the share of it that is scanned.
    """

    def __init__(
        self,
        models: Models,
        capacity: int = SURVEYS_AT_ONCE,
        on_progress: Callable[[Path, float], None] = lambda path, share: None,
    ) -> None:
        self.capacity = max(1, capacity)
        self._models = models
        self._on_progress = on_progress
        self._stopped = threading.Event()
        self._unfinished: set[Future[Attempt]] = set()

    @contextmanager
    def working_on(self, call: Call) -> Iterator[None]:
        self._models.describe()
        self._runner = TaskRunner(call, self._models)
        self._pool = ThreadPoolExecutor(self.capacity, "survey")
        try:
            yield
        finally:
            self._stopped.set()
            self._pool.shutdown(wait=False)
            wait(self._unfinished, _STOPPING_SECONDS)

    def submit(self, task: Task) -> Future[Attempt]:
        work = partial(self._runner.attempt, task, partial(self._advance, task.job.files.path))
        if self.capacity > 1:
            future = self._pool.submit(work)
        else:
            future = Future()
            future.set_result(work())
        self._unfinished.add(future)
        return future

    def first_finished(self, futures: Collection[Future[Attempt]]) -> Future[Attempt]:
        done = wait(futures, return_when=FIRST_COMPLETED).done
        return next(future for future in futures if future in done)

    def attempt_of(self, future: Future[Attempt]) -> Attempt:
        self._unfinished.discard(future)
        return future.result()

    def _advance(self, path: Path, share: float) -> None:
        if self._stopped.is_set():
            raise StoppedError
        self._on_progress(path, share)
