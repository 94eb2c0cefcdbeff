"""Surveys as tasks on a Dask cluster, whose machines share the videos' and the reports' folders."""

import importlib.metadata
import logging
import os
import re
import secrets
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker

from sewerlens.core.access import Endpoint
from sewerlens.core.drafts import clear_abandoned, draft_folder
from sewerlens.core.errors import ClusterError, UsageError
from sewerlens.survey.archive.parcels import Parcel, Refusal, inspect_survey, other_version
from sewerlens.survey.archive.tasks import Attempt, Call, Task
from sewerlens.survey.archive.worker import ModelChoice

# Each follows a minute in which the server has not answered.
_RETRIES = 10
# Enough that no worker is idle while the command writes the index.
_TASKS_PER_THREAD = 4
_LOOK_SECONDS = 10.0
_FIRST_WORKER_LOOK_SECONDS = 0.5


class _Connection(Client):  # type: ignore[misc]
    """Closes at once if it cannot connect. Dask leaves that to Python's exit, where it hangs."""

    def start(self, **options: Any) -> None:
        try:
            super().start(**options)
        except BaseException:
            self.close()
            raise


class Cluster:
    """`Workers` behind the scheduler at `address`. Dask's own settings give its TLS files.

    Args:
        server: The Triton that the workers call. Without it, each starts its own with `bundles`.
        on_note: Is told when there is no worker.
    """

    def __init__(
        self,
        address: str,
        server: Endpoint | None,
        bundles: Sequence[Path],
        names: Sequence[str],
        *,
        triton_log: bool = False,
        on_note: Callable[[str], object] = lambda note: None,
    ) -> None:
        if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d{1,5}", address):
            raise UsageError(
                f"the scheduler must be tcp://HOST:PORT or tls://HOST:PORT, not '{address}'"
            )
        self._address = address
        self._on_note = on_note
        if server and server.tls and not address.startswith("tls://"):
            server = replace(server, key=None)  # It must not travel less safely than to the server.
        # What is no folder here is the name of a packaged model.
        named = tuple(bundle if bundle.is_dir() else str(bundle) for bundle in bundles)
        self._choice = ModelChoice(server, named, tuple(names), triton_log)
        self._threads: dict[str, int] | None = None
        self._looked_at = 0.0
        self._tasks: dict[Future[Attempt], Task] = {}

    @property
    def capacity(self) -> int:
        return _TASKS_PER_THREAD * max(1, sum((self._threads or {}).values()))

    @contextmanager
    def working_on(self, call: Call) -> Iterator[None]:
        with ExitStack() as stack:
            # These are read already, so their files need not be shared.
            self._call = replace(call, settings=replace(call.settings, codes=None, logs=()))
            self._client = stack.enter_context(self._connect())
            self._executor = self._client.get_executor(pure=False)
            with self._reaching_the_scheduler():
                self._check_version(f"the scheduler at {self._address}", self._scheduler_version())
            self._look_at_workers()
            # Checked before it gets a task, of which one without SewerLens would die unseen.
            while not self._threads:
                time.sleep(_FIRST_WORKER_LOOK_SECONDS)
                self._look_at_workers()
            stack.callback(clear_abandoned, call.out)
            self._marker = stack.enter_context(draft_folder(call.out, call.out))
            self._answer(self.first_finished([self._send("the models", None, retries=0)]))
            yield

    def submit(self, task: Task) -> Future[Attempt]:
        jobs = {key: job.with_typed_path() for key, job in task.originals.items()}
        sent = replace(task, job=task.job.with_typed_path(), originals=jobs)
        future = self._send(task.job.files.source, sent, _RETRIES)
        self._tasks[future] = task
        return future

    def first_finished(self, futures: Collection[Future[Attempt]]) -> Future[Attempt]:
        while True:
            done = wait(futures, _LOOK_SECONDS, FIRST_COMPLETED).done
            if time.monotonic() - self._looked_at >= _LOOK_SECONDS:
                self._look_at_workers()
            if done:
                return next(future for future in futures if future in done)

    def attempt_of(self, future: Future[Attempt]) -> Attempt:
        job, attempt = self._tasks.pop(future).job, self._answer(future)
        if not attempt.result:
            return attempt
        out = self._call.out
        folder = out / attempt.result.folder.relative_to(out.absolute())
        return attempt._replace(
            result=replace(attempt.result, source=job.files.path, folder=folder)
        )

    def _send(self, name: str, task: Task | None, retries: int) -> Future[Attempt]:
        parcel = Parcel.of(self._marker, self._call, self._choice, task)
        # Dask groups tasks by the words before the first number.
        key = f"inspect-{secrets.randbelow(10**12)}-{name}"
        with self._reaching_the_scheduler():
            return self._executor.submit(inspect_survey, parcel, key=key, retries=retries)

    def _answer(self, future: Future[Any]) -> Attempt:
        if future.cancelled():
            raise self._lost()
        if isinstance(future.exception(), KilledWorker):
            self._look_at_workers()  # One without SewerLens dies of every task.
            return Attempt(lost_workers=True)
        answer = future.result()
        if not isinstance(answer, Refusal):
            return answer
        if isinstance(answer.error, UsageError):
            raise answer.error
        if answer.error:
            raise ClusterError(f"worker {answer.worker}: {answer.error}") from answer.error
        unseen = Path(str(answer.unseen))
        if not os.path.exists(unseen):  # It was deleted while its task waited.
            return Attempt()
        raise ClusterError(
            f"worker {answer.worker} cannot read "
            f"{self._call.out.absolute() if unseen == self._marker.absolute() else unseen}; "
            "every machine needs it from a shared folder, under this same path"
        )

    def _connect(self) -> Client:
        # Dask would log a traceback for each fault that is reported here in one line.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            return _Connection(self._address, set_as_default=False, name="sewerlens")
        except (OSError, RuntimeError) as error:
            cause = str(error.__cause__ or error).rpartition(">: ")[2] or "no answer"
            raise ClusterError(f"no Dask scheduler at {self._address}: {cause}") from error
        except TypeError as error:
            raise UsageError(
                f"{self._address} needs Dask's TLS settings: distributed.comm.tls.ca-file, "
                "and the client's cert and key"
            ) from error

    def _scheduler_version(self) -> object:
        try:
            return self._client.run_on_scheduler(importlib.metadata.version, "sewerlens")
        except importlib.metadata.PackageNotFoundError as error:
            return error

    def _look_at_workers(self) -> None:
        """Count their threads, and refuse a newcomer that has another SewerLens."""
        with self._reaching_the_scheduler():
            threads = self._client.nthreads()
            if new := [address for address in threads if address not in (self._threads or {})]:
                versions = self._client.run(
                    importlib.metadata.version, "sewerlens", workers=new, on_error="return"
                )
                for address, version in versions.items():
                    self._check_version(f"worker {address}", version)
        if not threads and self._threads != {}:
            self._on_note(f"{self._address} has no worker; waiting for one")
        self._threads, self._looked_at = threads, time.monotonic()

    def _check_version(self, machine: str, answer: object) -> None:
        """Any other error comes from a worker that has just died, which is Dask's to deal with."""
        ours = _own_version()
        if isinstance(answer, importlib.metadata.PackageNotFoundError):
            raise other_version(machine, None, ours)
        if isinstance(answer, str) and answer != ours:
            raise other_version(machine, answer, ours)

    @contextmanager
    def _reaching_the_scheduler(self) -> Iterator[None]:
        if self._client.status != "running":
            raise self._lost()
        try:
            yield
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> ClusterError:
        return ClusterError(f"lost the scheduler at {self._address}; run again to carry on")


def _own_version() -> str:
    return importlib.metadata.version("sewerlens")
