"""What the benchmark scripts share."""

import contextlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from sewerlens.core.cores import usable_cores

SEWERLENS = (sys.executable, "-m", "sewerlens")
CACHE = Path(os.getenv("XDG_CACHE_HOME", Path.home() / ".cache"), "sewerlens", "benchmarks")


class Run(NamedTuple):
    """Wall-clock seconds, and the peak resident megabytes of all its processes added up."""

    seconds: float
    megabytes: float


def run(*command: object, watch_memory: bool = False) -> Run:
    """Time a command that must succeed."""
    words = [str(part) for part in command]
    with tempfile.TemporaryFile("w+") as messages:
        started, peak = time.perf_counter(), 0.0
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=messages) as process:
            while watch_memory and process.returncode is None:
                peak = max(peak, megabytes([psutil.Process(process.pid)]))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.25)
        seconds = time.perf_counter() - started
        if process.returncode:
            messages.seek(0)
            raise SystemExit(f"{messages.read()}failed: {' '.join(words)[:300]}")
    return Run(seconds, peak)


def megabytes(parents: Iterable[psutil.Process]) -> float:
    """The resident size of those processes and all below them. Shared pages count in each."""
    total = 0
    for parent in parents:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(
                one.memory_info().rss for one in (parent, *parent.children(recursive=True))
            )
    return total / 1e6


def machine() -> str:
    """The hardware, and how busy it is as the run begins."""
    details = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", details)
    features = sorted(set(re.findall(r"\b(?:avx2|avx\w*_vnni|avx512_bf16|amx_int8)\b", details)))
    return (
        f"{usable_cores()} cores of {name[1] if name else platform.machine()} "
        f"({', '.join(features)}), Python {platform.python_version()}, "
        f"load average {os.getloadavg()[0]:.1f} at the start"
    )


def row(cells: Iterable[object]) -> str:
    """Of a Markdown table."""
    return f"| {' | '.join(map(str, cells))} |\n"


def table(header: Sequence[str], rows: Iterable[Sequence[object]] = ()) -> str:
    """In Markdown."""
    return row(header) + "|---" * len(header) + "|\n" + "".join(map(row, rows))
