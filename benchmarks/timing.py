"""What the benchmark scripts share."""

import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

SEWERLENS = (sys.executable, "-m", "sewerlens")


class Run(NamedTuple):
    """Wall-clock seconds, and the peak resident megabytes of all its processes added up."""

    seconds: float
    megabytes: float


def run(*command: object, watch_memory: bool = False) -> Run:
    """Time a command that must succeed."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen([str(part) for part in command], stdout=subprocess.DEVNULL) as process:
        while watch_memory and process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.25)
    if process.returncode:
        raise SystemExit(f"failed: {command}")
    return Run(time.perf_counter() - started, peak / 1e6)


def ask_peer(python: Path, *arguments: object) -> dict[str, float]:
    """Run `peer_ultralytics.py` in the peer's own environment, and return its figures."""
    script = Path(__file__).with_name("peer_ultralytics.py")
    command = [str(part) for part in (python, script, *arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])
