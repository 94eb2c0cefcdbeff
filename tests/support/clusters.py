"""A real Dask scheduler and its workers, as processes on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from support.chart import free_port

DASK = [sys.executable, "-m", "dask"]
ON_LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@contextmanager
def ended_afterwards(process):
    """For a process that leads its own group."""
    with process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def dask_cluster(folder, *worker_options):
    """The scheduler's address. All run in `folder`, and write to its `dask.log`."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    commands = [
        ["scheduler", f"--port={port}"],
        ["worker", address, "--nthreads=1", f"--local-directory={folder}", *worker_options],
    ]
    variables = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
    with ExitStack() as stack, (folder / "dask.log").open("w") as log:
        for command in commands:
            process = subprocess.Popen(
                [*DASK, *command, *ON_LOOPBACK],
                cwd=folder,
                env=os.environ | variables,
                stderr=log,
                process_group=0,
            )
            stack.enter_context(ended_afterwards(process))
        yield address
