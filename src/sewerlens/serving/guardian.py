"""Runs a server and leaves nothing of it behind, even if the command that wanted it is killed.

Usage: guardian.py WORK_FOLDER SHARED_MEMORY_PREFIX COMMAND...

The server lives until it exits or this script's standard input closes, which the kernel sees to
when the owner dies. The script imports only the standard library, so that it starts at once.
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

_PR_SET_CHILD_SUBREAPER = 36


def guard(work_folder: str, shared_memory_prefix: str, *command: str) -> None:
    """Run `command` in a process group of its own, then remove the group and its files."""
    # Orphaned stages become this process's children, so that it can wait until they are gone.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    server = subprocess.Popen(command, cwd=work_folder, stdin=subprocess.DEVNULL, process_group=0)

    def kill(*_: object) -> None:
        # Triton's own exit takes seconds, does not drain an ensemble, and hangs if a stage died.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)

    def kill_when_owner_leaves() -> None:
        os.read(sys.stdin.fileno(), 1)
        kill()

    signal.signal(signal.SIGTERM, kill)
    threading.Thread(target=kill_when_owner_leaves, daemon=True).start()
    server.wait()
    kill()  # The stages outlive a server that died by itself.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-server.pid, 0)
    for region in Path("/dev/shm").glob(f"{shared_memory_prefix}*"):
        region.unlink(missing_ok=True)
    shutil.rmtree(work_folder, ignore_errors=True)


if __name__ == "__main__":
    guard(*sys.argv[1:])
