"""What Dask adds to a survey, and each process's memory over many surveys.

The videos are two small frames each, so that nearly all the time is the plumbing's. One worker
with one thread is compared with `--jobs 1`, and both call the same server.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import psutil
from timing import CACHE, SEWERLENS, machine, megabytes, table

from sewerlens.detection.connect import serve_bundles
from sewerlens.rendering.clip import Clip

_MARKS = (0.1, 0.25, 0.5, 0.75, 1.0)
_LOOPBACK = ("--host=127.0.0.1", "--dashboard-address=127.0.0.1:0")


class Reading(NamedTuple):
    """After so many surveys: the clock, the watched processes' CPU time, and each one's memory."""

    surveys: int
    seconds: float
    cpu_seconds: float
    megabytes: list[float]


def make_videos(cache: Path, count: int) -> Path:
    """A folder of that many different videos, with a sheet that gives each a distance log."""
    folder = cache / f"tiny-{count}"
    if (folder / "sheet.csv").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    clip = Clip((), ((0, 0.1, 0), (1, 0.2, 0)), (160, 120), rate=2)
    pictures = [frame.pixels for _, _, frame in clip.frames()][:2]
    for number in range(count):
        with av.open(str(folder / f"{number}.avi"), "w") as output:
            output.metadata["title"] = str(number)  # Or they would be copies of one survey.
            stream = output.add_stream("mpeg4", 2)
            stream.width, stream.height = clip.size
            for pixels in pictures:
                frame = av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), format="bgr24")
                output.mux(stream.encode(frame))
            output.mux(stream.encode(None))
    (folder / "log.csv").write_text("time,distance (m)\n0,0.1\n1,0.2\n")
    rows = "".join(f"{number},P{number},log.csv\n" for number in range(count))
    (folder / "sheet.csv").write_text(f"file,pipe_id,distance_log\n{rows}")
    return folder


@contextmanager
def dask(scratch: Path) -> Iterator[tuple[str, list[psutil.Popen]]]:
    """The scheduler's address, and the scheduler and worker, set up as the chart has them."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    worker = ["worker", address, "--nthreads=1", "--memory-limit=0", "--no-dashboard"]
    environment = os.environ | {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
    with ExitStack() as stack:
        processes = []
        for words in (["scheduler", f"--port={port}"], worker):
            command = [sys.executable, "-m", "dask", *words, *_LOOPBACK]
            process = psutil.Popen(command, cwd=scratch, env=environment, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            processes.append(process)
        yield address, processes


def follow(
    command: Sequence[object], count: int, others: Sequence[psutil.Process]
) -> list[Reading]:
    """Readings of the command and the `others` at each of the marks.

    The last has the most memory that the command takes while it writes the final index.
    """
    marks, readings, done = {round(share * count) for share in _MARKS}, [], 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as inspect:
        for done, _ in enumerate(inspect.stdout, start=1):
            if done in marks:
                watched = [inspect, *others]
                family = [*watched, *(child for own in watched for child in own.children())]
                cpu = sum(sum(process.cpu_times()[:2]) for process in family)
                sizes = [megabytes([process]) for process in watched]
                readings.append(Reading(done, time.perf_counter(), cpu, sizes))
            while done == count and inspect.poll() is None:
                sizes[0] = max(sizes[0], megabytes([inspect]))
                time.sleep(0.05)
    if inspect.returncode or done != count + 1:
        raise SystemExit("inspect failed")
    return readings


def each_survey(readings: Sequence[Reading]) -> tuple[float, float]:
    """Seconds by the clock and of CPU, from the first mark on, so without the start."""
    first, last = readings[0], readings[-1]
    count = last.surveys - first.surveys
    return (last.seconds - first.seconds) / count, (last.cpu_seconds - first.cpu_seconds) / count


def main() -> None:
    """Print two Markdown tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=2000, help="on Dask")
    parser.add_argument("--alone", type=int, default=200, help="in the single process")
    parser.add_argument("--cache", type=Path, default=CACHE, help="for the videos")
    options = parser.parse_args()
    print(f"{machine()}.\n")
    with (
        tempfile.TemporaryDirectory() as name,
        serve_bundles({"sewer_defects": "starter"}) as triton,
    ):
        out = Path(name, "reports")

        def command(count: int, *more: str) -> list[object]:
            videos = make_videos(options.cache, count)
            places = [videos, "--out", out, "--surveys", videos / "sheet.csv"]
            return [*SEWERLENS, "inspect", *places, "--server", triton.address, *more]

        alone = each_survey(follow(command(options.alone, "--jobs=1"), options.alone, ()))
        shutil.rmtree(out)
        with dask(Path(name)) as (address, processes):
            on_dask = command(options.videos, "--scheduler", address)
            readings = follow(on_dask, options.videos, processes)
    spread = each_survey(readings)
    added = [more - less for more, less in zip(spread, alone, strict=True)]
    times = {"One process": alone, "On Dask": spread, "Added": added}
    rows = [(label, *(f"{seconds:.3f}" for seconds in pair)) for label, pair in times.items()]
    print(table(("A survey", "Seconds", "Seconds of CPU, without the server's"), rows))
    sizes = [(at.surveys, *(f"{size:.0f}" for size in at.megabytes)) for at in readings]
    print(table(("Surveys done", "The command, MB", "The scheduler, MB", "The worker, MB"), sizes))


if __name__ == "__main__":
    main()
