"""What the scenarios share: their settings, a server, and a row of results."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from sewerlens.client.payload import encode_pixels
from sewerlens.core.files import IMAGE_SUFFIXES, find_files
from sewerlens.rendering.pipe import Defect, Pipe
from sewerlens.serving.health.heartbeat import read_statuses

SEWERLENS = (sys.executable, "-m", "sewerlens")


class Row(NamedTuple):
    """One line of the table."""

    measure: str
    result: str
    target: str
    is_met: bool


class Server(NamedTuple):
    """A running `sewerlens serve`."""

    address: str
    process: psutil.Process

    def memory(self) -> int:
        """The resident bytes of all its processes, with shared pages counted once."""
        total = 0
        for member in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += member.memory_full_info().pss
        return total


@dataclass(frozen=True)
class Bench:
    """`folder` is the scenario's own, and also holds its stages' heartbeat files."""

    folder: Path
    frames: list[bytes]
    size: float
    slow_model: str
    damaged_share: float

    def scaled(self, full: float, least: int = 1) -> int:
        """A count or duration at this run's size."""
        return max(least, round(full * self.size))

    def stage_pids(self) -> dict[str, int]:
        """By instance name. They change only if the server is restarted."""
        return {status.name: status.pid for status in read_statuses(self.folder)}


def read_frames(folder: Path | None) -> list[bytes]:
    """The folder's images, or else rendered PAL frames."""
    if folder:
        return [path.read_bytes() for path in find_files(folder, IMAGE_SUFFIXES)]
    labels = ("obstacle", "roots", "open_joint", "rupture")
    pipes = (Pipe([Defect(label, 0.3)], (720, 576), seed) for seed, label in enumerate(labels))
    return [encode_pixels(pipe.view(0).pixels, 85) for pipe in pipes]


@contextmanager
def serving(model: str = "starter", wrapper: Sequence[str] = ()) -> Iterator[Server]:
    """`sewerlens serve` on a free port. `wrapper` is a command that becomes it, like `prlimit`."""
    command = [*wrapper, *SEWERLENS, "serve", "--port=0", *[model] * (model != "starter")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            if not (line := process.stdout.readline()):
                raise SystemExit("the server did not start")
            yield Server(line.split()[-1], psutil.Process(process.pid))
        finally:
            process.terminate()
