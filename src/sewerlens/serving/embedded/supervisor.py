"""Runs a server and leaves nothing of it behind, even if the command that wanted it is killed.

Usage: supervisor.py WORK_FOLDER STATE_FOLDER COMMAND...

Each line on standard input starts the server afresh. When the input closes, which the kernel sees
to when the owner dies, the server and its files are removed. The script imports only the standard
library, so that it starts at once.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

PREFIX = "sewerlens-"
STOPPED_LINE = "supervisor: the server stopped"
# Tells the stages which process outlasts a restart, so that the time between counts as a fault.
SUPERVISOR_VARIABLE = "SEWERLENS_SUPERVISOR_PID"

_SUPERVISED = "supervised"
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def supervise(work_folder: str, state_folder: str, *command: str) -> None:
    """Run `command` as often as it is asked for, one at a time, and then remove its files."""
    # Orphaned stages become this process's children, so that it can wait until they are gone.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ[SUPERVISOR_VARIABLE] = str(os.getpid())
    try:
        _lock(work_folder)  # Also keeps systemd from clearing the folder of a long-lived server.
        Path(work_folder, _SUPERVISED).touch()
        asked = sys.stdin.readline()
        while asked:
            with _Run(work_folder, command):
                asked = sys.stdin.readline()
    finally:
        remove_files(work_folder, state_folder)


class _Run:
    """One life of the server, in a process group of its own."""

    def __init__(self, work_folder: str, command: tuple[str, ...]) -> None:
        self._work_folder = work_folder
        self._wanted = True
        prctl = ctypes.CDLL(None).prctl
        self._server = subprocess.Popen(
            command,
            cwd=work_folder,
            stdin=subprocess.DEVNULL,
            process_group=0,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0),
        )
        self._waiter = threading.Thread(target=self._report_end)

    def __enter__(self) -> None:
        self._waiter.start()

    def __exit__(self, *exception: object) -> None:
        self._wanted = False
        # Triton's own exit takes seconds, does not drain an ensemble, and hangs if a stage died.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._server.pid, signal.SIGKILL)
        self._waiter.join()
        with contextlib.suppress(ChildProcessError):
            while True:
                os.waitpid(-self._server.pid, 0)
        _remove_shared_memory(self._work_folder)

    def _report_end(self) -> None:
        self._server.wait()
        if self._wanted:
            with contextlib.suppress(BrokenPipeError):
                os.write(sys.stdout.fileno(), f"{STOPPED_LINE}\n".encode())


def remove_files(work_folder: str, *other_folders: str) -> None:
    """Remove a server's folders and its shared memory."""
    _remove_shared_memory(work_folder)
    for folder in (*other_folders, work_folder):
        shutil.rmtree(folder, ignore_errors=True)


def sweep(temporary_folder: str) -> None:
    """Remove what servers left whose supervisors were killed along with their owners."""
    for folder in Path(temporary_folder).glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and (folder / _SUPERVISED).exists():
                os.close(_lock(str(folder)))
                remove_files(str(folder))


def _lock(folder: str) -> int:
    import fcntl  # Windows lacks it, and imports this module only to be told it cannot serve.

    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(handle)
        raise
    return handle


def _remove_shared_memory(work_folder: str) -> None:
    for region in Path("/dev/shm").glob(f"{Path(work_folder).name}-*"):
        region.unlink(missing_ok=True)


if __name__ == "__main__":
    supervise(*sys.argv[1:])
