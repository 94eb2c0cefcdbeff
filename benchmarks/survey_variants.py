"""Prints the real survey's observations against its operator's log, also with the footage altered.

python benchmarks/survey_variants.py ../shared/data/survey/survey.mp4 [--model BUNDLE]

They are matched by time, since a mirrored counter cannot be read.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from timing import table

from sewerlens import connect, inspect
from sewerlens.core.decoding import Array
from sewerlens.survey.records import Observation
from sewerlens.video.reader import VideoReader
from sewerlens.video.writer import VideoWriter


class Logged(NamedTuple):
    """An operator's entry, the seconds in which it is in view (model-labelled), and its label."""

    name: str
    start: float
    end: float
    label: str


LOG = (
    Logged("crack", 0, 32, "crack"),
    Logged("tap", 118, 133, "lateral"),
    Logged("first seal", 150, 162, "intrusion"),
    Logged("second seal", 168, 183, "intrusion"),
    Logged("manhole", 180, 217, "manhole"),
)
_FEATURES = ("lateral", "manhole")
_COARSE_QUALITY = 30
_BACKWARDS = "backwards"
_CHANGES: dict[str, Callable[[Array], Array]] = {
    "encoded-again": lambda pixels: pixels,
    "grey": lambda pixels: cv2.merge([cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)] * 3),
    "mirrored": np.fliplr,
    _BACKWARDS: lambda pixels: pixels,
}
_AS_RECORDED = "as-recorded"


def write_variant(source: Path, name: str, path: Path) -> float:
    """Write the altered copy, and return the time of its last frame."""
    with VideoReader(source) as video:
        frames = [(frame.time, _CHANGES[name](frame.pixels)) for frame in video.frames(0)]
    end = frames[-1][0]
    if name == _BACKWARDS:
        frames = [(end - time, pixels) for time, pixels in reversed(frames)]
    with VideoWriter(path, round((len(frames) - 1) / end), _COARSE_QUALITY) as writer:
        for time, pixels in frames:
            writer.add(np.ascontiguousarray(pixels), time)
    return end


def judge(name: str, observations: tuple[Observation, ...], end: float) -> tuple[object, ...]:
    """Print the observations, and return the variant's row of the summary."""
    rows, false = [], 0
    shown, named = set[Logged](), set[Logged]()
    for found in observations:
        times = (found.start_time or 0, found.end_time or 0)
        first, last = sorted(end - time if name == _BACKWARDS else time for time in times)
        in_view = [entry for entry in LOG if first <= entry.end and entry.start <= last]
        # A manhole that is seen through the last joint does not point at that joint's seal.
        if found.kind == "feature":
            in_view = [entry for entry in in_view if entry.label in _FEATURES]
        shown.update(in_view)
        named.update(entry for entry in in_view if entry.label == found.label)
        false += found.kind == "defect" and all(entry.label in _FEATURES for entry in in_view)
        logged = ", ".join(entry.name for entry in in_view) or "nothing"
        cells = (found.kind, found.label, found.code, found.score, found.rank, found.distance)
        rows.append(
            (f"{first:.0f}-{last:.0f}", *("" if cell is None else cell for cell in cells), logged)
        )
    header = ("seconds", "kind", "label", "code", "score", "rank", "distance", "operator's log")
    print(f"{name}\n\n{table(header, rows)}", flush=True)
    missed, right = (
        ", ".join(entry.name for entry in LOG if entry in chosen) or "none"
        for chosen in (set(LOG) - shown, named)
    )
    return name, len(observations), missed, right, false


def main() -> None:
    """Times are those of the original."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--model")
    names = [_AS_RECORDED, *_CHANGES]
    parser.add_argument("--variants", nargs="+", choices=names, default=names)
    parser.add_argument("--out", type=Path, help="Keep the videos and reports in this folder.")
    options = parser.parse_args()
    summary = []
    with connect(model=options.model) as client, tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        for name in options.variants:
            video = options.video if name == _AS_RECORDED else out / f"{name}.mp4"
            end = 0.0 if name == _AS_RECORDED else write_variant(options.video, name, video)
            [result] = inspect(video, out / name, client)
            assert result.survey
            summary.append(judge(name, result.survey.observations, end))
    print(table(("footage", "observations", "not pointed at", "named", "false defects"), summary))


if __name__ == "__main__":
    main()
