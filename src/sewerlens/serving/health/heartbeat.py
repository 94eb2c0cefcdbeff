"""Each stage's process keeps a small file that shows it to be alive and getting on with its work.

Triton stays ready when a stage dies, and to a request a hung stage looks like a busy one. This
module imports only the standard library, since a probe loads it every few seconds.
"""

import contextlib
import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sewerlens.serving.embedded.supervisor import PREFIX, SUPERVISOR_VARIABLE

STATE_DIR_VARIABLE = "SEWERLENS_STATE_DIR"

_SUFFIX = ".heartbeat"
_FILE_BYTES = 1024
_BEAT_SECONDS = 0.5
_SILENT_SECONDS = 6.0
# A stage that computes is only slow, however busy the machine, until one image has taken this long.
_IMAGE_SECONDS = 60.0


class StageStatus(NamedTuple):
    """A file's contents. Times are `time.monotonic()`; `births` tell processes from reused ids."""

    name: str
    pid: int
    server_pid: int
    supervisor_pid: int
    births: list[str]
    time: float
    busy_since: float | None

    def fault(self) -> str | None:
        """What is wrong with the stage, if anything."""
        stage, now = f"{self.name} (process {self.pid})", time.monotonic()
        if _process(self.pid).birth != self.births[0]:
            return f"{stage} is dead"
        if now - self.time > _SILENT_SECONDS:
            return f"{stage} is hung: it has done nothing for {now - self.time:.0f} s"
        if self.busy_since is not None and self.time - self.busy_since > _IMAGE_SECONDS:
            return f"{stage} is hung: it has spent {now - self.busy_since:.0f} s on one image"
        if _process(self.server_pid).state == "T":
            return f"Triton (process {self.server_pid}) is stopped"
        return None

    def is_current(self) -> bool:
        """Whether the server that it belongs to still runs."""
        return _process(self.supervisor_pid).birth == self.births[1]


class Heartbeat:
    """Beats for the thread that makes it, which sets `busy_since` as it starts on each image."""

    def __init__(self, name: str) -> None:
        self.busy_since: float | None = None
        folder = state_dir()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path, status in _read_all(folder):
            if not status.is_current():
                with contextlib.suppress(OSError):
                    path.unlink()
        pid, supervisor = os.getpid(), int(os.getenv(SUPERVISOR_VARIABLE) or os.getppid())
        births = [_process(pid).birth, _process(supervisor).birth]
        self._status = StageStatus(name, pid, os.getppid(), supervisor, births, 0, None)
        self._work_clock = time.pthread_getcpuclockid(threading.get_ident())
        self._file, self._path = tempfile.mkstemp(_SUFFIX, PREFIX, folder)
        self._closed = threading.Event()
        self._write()
        threading.Thread(target=self._keep_beating, daemon=True).start()

    def close(self) -> None:
        """Say that the stage ends on purpose."""
        self._closed.set()
        Path(self._path).unlink(missing_ok=True)

    def _keep_beating(self) -> None:
        worked = 0.0
        while not self._closed.wait(_BEAT_SECONDS):
            if os.getppid() != self._status.server_pid:
                self.close()
                os._exit(1)  # In mid-request, a stage would outlive a killed Triton for good.
            with contextlib.suppress(OSError):
                before, worked = worked, time.clock_gettime(self._work_clock)
                if self.busy_since is None or worked > before:
                    self._write()

    def _write(self) -> None:
        status = self._status._replace(time=time.monotonic(), busy_since=self.busy_since)
        os.pwrite(self._file, json.dumps(status._asdict()).ljust(_FILE_BYTES).encode(), 0)


def state_dir() -> Path:
    """Where the files are: `$SEWERLENS_STATE_DIR`, or else the temporary folder."""
    return Path(os.getenv(STATE_DIR_VARIABLE) or tempfile.gettempdir()).absolute()


def read_statuses(folder: Path) -> list[StageStatus]:
    """The stages of running servers, in `folder` and in the embedded servers' folders below it."""
    folders = [folder, *folder.glob(f"{PREFIX}*/")]
    return sorted(
        status for place in folders for _, status in _read_all(place) if status.is_current()
    )


def remove_stale_files(folder: Path) -> None:
    """Remove the files of the stages of a Triton that has been replaced."""
    for path, status in _read_all(folder):
        if not _process(status.server_pid).birth:
            path.unlink(missing_ok=True)


def _read_all(folder: Path) -> Iterator[tuple[Path, StageStatus]]:
    # The folder may be shared: what is unreadable is another user's, or not yet written.
    with contextlib.suppress(OSError):
        for path in filter(Path.is_file, list(folder.glob(f"{PREFIX}*{_SUFFIX}"))):
            with contextlib.suppress(OSError, ValueError, TypeError), path.open("rb") as file:
                yield path, StageStatus(**json.loads(file.read(_FILE_BYTES)))


class _Process(NamedTuple):
    state: str = ""
    birth: str = ""


def _process(pid: int) -> _Process:
    """Empty for a process that has ended, even if its parent has not yet collected it."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except OSError:
        return _Process()
    return _Process() if fields[0] in "ZX" else _Process(fields[0], fields[19])
