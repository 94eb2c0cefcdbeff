"""What an hour of video costs in processor time and in bytes, and so what an archive needs."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import psutil
import recordings
from timing import CACHE, SEWERLENS, machine, run, table

from sewerlens.detection.connect import serve_bundles

_FOOTAGE = {"PAL, MPEG-2": recordings.MPEG2, "PAL, H.264": recordings.H264}
_GIGABIT_BYTES = 1e9 / 8
_DAY_SECONDS = 86_400


class Cost(NamedTuple):
    """Of an hour of video. The seconds are of processor time."""

    inspect_seconds: float
    server_seconds: float
    video_bytes: float
    report_bytes: float


def processor_seconds() -> tuple[float, float]:
    """Of the children that have ended, and of those that still run, which are the server's."""
    ended, running = os.times(), psutil.Process().children(recursive=True)
    return (
        ended.children_user + ended.children_system,
        sum(sum(process.cpu_times()[:2]) for process in running),
    )


def cost_of(video: Path, minutes: int, server: str) -> Cost:
    """From one whole command, with its start."""
    with tempfile.TemporaryDirectory() as out:
        before = processor_seconds()
        run(*SEWERLENS, "inspect", video, "--out", out, "--server", server)
        seconds = [now - then for now, then in zip(processor_seconds(), before, strict=True)]
        written = sum(path.stat().st_size for path in Path(out).rglob("*") if path.is_file())
    return Cost(*(amount * 60 / minutes for amount in (*seconds, video.stat().st_size, written)))


def column(cost: Cost, hours: int) -> dict[str, str]:
    """Its figures, by their rows' titles."""
    seconds = cost.inspect_seconds + cost.server_seconds
    reading_seconds = cost.video_bytes / _GIGABIT_BYTES
    return {
        "An hour of video: seconds of one core for `inspect`": f"{cost.inspect_seconds:.0f}",
        "And for the server": f"{cost.server_seconds:.0f}",
        f"{hours:,} hours: videos, TB": f"{hours * cost.video_bytes / 1e12:.1f}",
        "Reports, TB": f"{hours * cost.report_bytes / 1e12:.2f}",
        "Days on 2 cores": f"{hours * seconds / 2 / _DAY_SECONDS:.1f}",
        "Days on 16 cores": f"{hours * seconds / 16 / _DAY_SECONDS:.1f}",
        "Days to read the videos at 1 Gbit/s": f"{hours * reading_seconds / _DAY_SECONDS:.1f}",
        "Cores that fill such a link": f"{seconds / reading_seconds:.0f}",
    }


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=10_000, help="in the archive")
    parser.add_argument("--minutes", type=int, default=30, help="of each video that is timed")
    parser.add_argument("--cache", type=Path, default=CACHE, help="for the videos")
    options = parser.parse_args()
    videos = [kind.video(options.cache, options.minutes) for kind in _FOOTAGE.values()]
    print(f"{machine()}.\n")
    with serve_bundles({"sewer_defects": "starter"}) as triton:
        costs = [cost_of(video, options.minutes, triton.address) for video in videos]
    columns = [column(cost, options.hours) for cost in costs]
    rows = [(title, *(figures[title] for figures in columns)) for title in columns[0]]
    print(table(("", *_FOOTAGE), rows))


if __name__ == "__main__":
    main()
