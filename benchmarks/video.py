"""Times `inspect` and Ultralytics `track` in turn, as whole commands. See docs/benchmarks.md."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import recordings
import samples
from contest import rivals
from frames import load_frames
from timing import CACHE, SEWERLENS, machine, row, run, table

from sewerlens.core.bundle import Bundle
from sewerlens.survey.records import Survey
from sewerlens.survey.records.layout import OBSERVATIONS

# The nearest whole number of frames to the 12.5 between two of `inspect`'s samples.
_STRIDE = 13
_FOLDER_MINUTES = 2
_TRIALS, _TRIAL_SECONDS, _TRIAL_MINUTES = 2, 2.0, 10
_HEADER = (
    *("Footage", "Observations", "`inspect`, s", "Peak MB", "`track`, s"),
    *("Ratio", "Spread", "Aim"),
)


class Row(NamedTuple):
    """A kind of footage, and the least ratio to reach on it."""

    title: str
    recording: recordings.Recording
    target: float | None


ROWS = {
    "mpeg2": Row("PAL, MPEG-2", recordings.MPEG2, 3),
    "h264": Row("PAL, H.264 with a key frame each second", recordings.H264, 3),
    "long": Row("PAL, H.264 with a key frame every 10 s", recordings.LONG_GROUPS, 2),
    "1080p": Row("1080p, H.264 with a key frame each second", recordings.HD, 2),
    "folder": Row("A folder of two-minute H.264 videos", recordings.H264, 2),
    "worst": Row("PAL, H.264 with a defect in every frame", recordings.WORST_CASE, None),
}


def parse() -> argparse.Namespace:
    """The command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--peer-python", type=Path, help="with Ultralytics; without it, only the videos are made")
    add("--peer-setting", help="the one that an earlier run named; by default all are tried")
    add("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    add("--minutes", type=int, default=30, help="of each video; the folder has so many videos")
    add("--rounds", type=int, default=3)
    add("--model", default="starter", metavar="BUNDLE")
    add("--cache", type=Path, default=CACHE, help="for the videos and the peer's models")
    options = parser.parse_args()
    if min(options.minutes, options.rounds) <= 0:
        parser.error("--minutes and --rounds must be above 0")
    return options


def fastest_setting(arena: rivals.Arena, bundle: Bundle) -> str:
    """Of the peer's exports and batch sizes, by short trials on one video."""
    command = rivals.ultralytics_command("try-tracking", "yolo26n", 416, arena, bundle)
    with ExitStack() as stack:
        video = recordings.H264.video(arena.cache, _TRIAL_MINUTES)
        settings = rivals.start([*command, video, _STRIDE], stack, arena)
        trials = [(job(_TRIAL_SECONDS).rate, name) for name, job in [*settings.items()] * _TRIALS]
    return max(trials)[1]


def race(footage: Path, track: list[object], arena: rivals.Arena, bundle: Bundle) -> list[float]:
    """One round: `inspect`'s observations, seconds and megabytes, and `track`'s seconds."""
    with tempfile.TemporaryDirectory() as out:
        command = (*SEWERLENS, "inspect", footage, "--model", bundle.folder, "--out", out)
        ours = run(*command, watch_memory=True)
        surveys = [Survey.load(path.parent) for path in Path(out).rglob(OBSERVATIONS)]
    started = time.perf_counter()
    arena.run(track)
    theirs = time.perf_counter() - started
    print(f"{footage.name}: inspect {ours.seconds:.1f} s, track {theirs:.1f} s", file=sys.stderr)
    return [sum(len(survey.observations) for survey in surveys), *ours, theirs]


def summary(kind: Row, rounds: list[list[float]]) -> list[str]:
    """A row's cells: medians, but the highest memory."""
    observations, ours, megabytes, theirs = zip(*rounds, strict=True)
    ratios = [peer / own for own, peer in zip(ours, theirs, strict=True)]
    ratio = statistics.median(ratios)
    return [
        kind.title,
        f"{observations[0]:.0f}",
        f"{statistics.median(ours):.1f}",
        f"{max(megabytes):,.0f}",
        f"{statistics.median(theirs):.1f}",
        f"{ratio:.2f}",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        f"{kind.target}: {'met' if ratio >= kind.target else 'MISSED'}" if kind.target else "",
    ]


def main() -> None:
    """Print each row of the table as soon as it is measured."""
    options = parse()
    cache, minutes = options.cache.resolve(), options.minutes
    cache.mkdir(parents=True, exist_ok=True)
    footage = {
        name: ROWS[name].recording.folder(cache, minutes, _FOLDER_MINUTES)
        if name == "folder"
        else ROWS[name].recording.video(cache, minutes)
        for name in options.rows
    }
    if not options.peer_python:
        print(*footage.values(), sep="\n")
        return
    os.sync()  # Writing the videos out would slow the first rounds.
    bundle, images, hardware = Bundle.open(options.model), load_frames(None), machine()
    with tempfile.TemporaryDirectory() as scratch:
        frames = samples.image_folder(Path(scratch, "frames"), images, len(images), None)
        arena = rivals.Arena(images, frames, cache, options.peer_python, 0)
        setting = options.peer_setting or fastest_setting(arena, bundle)
        print(f"{hardware}. --minutes {minutes}, {options.rounds} rounds. The peer: {setting}.\n")
        print(table(_HEADER), end="")
        track = rivals.ultralytics_command("track", "yolo26n", 416, arena, bundle)
        for name, path in footage.items():
            command = [*track, path, _STRIDE, setting]
            rounds = [race(path, command, arena, bundle) for _ in range(options.rounds)]
            print(row(summary(ROWS[name], rounds)), end="", flush=True)


if __name__ == "__main__":
    main()
