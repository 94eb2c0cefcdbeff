"""A Dask worker's side of a call: its server, its tasks, and stopping when the command has gone."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from sewerlens.client.client import DEFAULT_TIMEOUT_SECONDS
from sewerlens.core.access import KEY_VARIABLE, Endpoint
from sewerlens.core.drafts import is_in_use
from sewerlens.core.errors import ClusterError, SewerLensError, UnavailableError
from sewerlens.survey.archive.parcels import Refusal
from sewerlens.survey.archive.tasks import Attempt, Call, StoppedError, Task, TaskRunner, failure
from sewerlens.survey.scan.models import choose_models

_WATCH_SECONDS = 1.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelChoice:
    """The arguments of `choose_models`, for a worker to connect or to start its own server."""

    server: Endpoint | None
    bundles: tuple[str | Path, ...]
    names: tuple[str, ...]
    triton_log: bool


class _Session:
    """What a worker keeps from one task of a call to the next.

    The command holds `marker`, a locked folder among the reports, for as long as it runs. So the
    marker shows that the folder and its locks are shared, and its end stops the work.
    """

    def __init__(self, marker: Path, call: Call, choice: ModelChoice) -> None:
        server = choice.server
        if server and not server.key:
            server = replace(server, key=os.getenv(KEY_VARIABLE))
        with ExitStack() as stack:
            models = choose_models(
                stack, server, choice.bundles, choice.names, triton_log=choice.triton_log
            )
            models.describe()
            self.runner = TaskRunner(call, models)
            self._stack = stack.pop_all()
        self.users = 0
        self._is_stopped = False
        threading.Thread(target=self._watch, args=(marker,), daemon=True).start()

    def check(self, share: float) -> None:
        if self._is_stopped:
            raise StoppedError

    def _watch(self, marker: Path) -> None:
        while is_in_use(marker):
            time.sleep(_WATCH_SECONDS)
        self._is_stopped = True
        with _sessions_in_use:
            del _sessions[marker]
        while self.users:
            time.sleep(_WATCH_SECONDS)
        self._stack.close()


_sessions: dict[Path, _Session] = {}
_sessions_in_use = threading.Lock()


def work(
    address: str, marker: Path, call: Call, choice: ModelChoice, task: Task | None
) -> Attempt | Refusal:
    """Without a `task`, it only checks the call. What it raises, Dask tries again."""
    started = time.monotonic()
    try:
        with _session(marker, call, choice) as session:
            return session.runner.attempt(task, session.check) if task else Attempt()
    except StoppedError:
        return Attempt()
    except UnavailableError:
        if task:  # A new client gives up early, which would use up the retries in an outage.
            time.sleep(max(0, started + DEFAULT_TIMEOUT_SECONDS - time.monotonic()))
        raise
    except (SewerLensError, OSError) as error:
        return Refusal(address, error)
    except Exception as error:
        if not task:
            raise
        # Days of work must not end at one odd video.
        _log.exception("%s failed", task.job.files.source)
        why = f"{type(error).__name__}: {error} (the log of worker {address} has more)"
        return Attempt(failure(task.job, call.out, why))


@contextmanager
def _session(marker: Path, call: Call, choice: ModelChoice) -> Iterator[_Session]:
    with _sessions_in_use:
        if marker not in _sessions:
            if not is_in_use(marker):
                raise ClusterError(
                    f"it cannot write in {call.out}, or file locks there do not reach it; run it "
                    "as the command's user, and mount the folder with locks"
                )
            _sessions[marker] = _Session(marker, call, choice)
        session = _sessions[marker]
        session.users += 1
    try:
        yield session
    finally:
        with _sessions_in_use:
            session.users -= 1
