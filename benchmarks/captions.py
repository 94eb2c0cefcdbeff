"""What `inspect --captions` adds to the time, on a rendered survey and on any that you name."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import recordings
from timing import CACHE, SEWERLENS, machine, row, run, table

from sewerlens.core.decoding import Pixels
from sewerlens.survey.records import Survey

# By the second of each minute at which they appear, which is while the camera stands.
_CAPTIONS = {
    26: ("Obstacle in the invert", "at 6 o'clock"),
    41: ("BAB B A Riss in Laengsrichtung", "von 10 bis 2 Uhr"),
}
_SHOWN_SECONDS = 3
_HEADER = ("Footage", "Entries", "Plain, s", "With captions, s", "Added", "Added processor time")


class Captioned(recordings.Recording):
    """With two entries a minute."""

    def _pictures(self) -> Iterator[Pixels]:
        for index, planes in enumerate(super()._pictures()):
            time = index / recordings.RATE
            shown = (lines for at, lines in _CAPTIONS.items() if 0 <= time - at < _SHOWN_SECONDS)
            for number, line in enumerate(next(shown, ())):
                for level, thickness in ((16, 5), (235, 2)):
                    corner = 60, 160 + 32 * number
                    cv2.putText(planes, line, corner, 0, 0.8, (level,), thickness, cv2.LINE_AA)
            yield planes


def measure(video: Path, *options: str) -> tuple[float, float, int]:
    """Seconds, processor seconds with the embedded server's, and the entries that were read."""
    with tempfile.TemporaryDirectory() as out:
        before = sum(os.times()[2:4])
        seconds = run(*SEWERLENS, "inspect", video, "--out", out, *options).seconds
        processor = sum(os.times()[2:4]) - before
        log = Survey.load(Path(out)).operator_log
    return seconds, processor, len(log.entries) if log else 0


def summary(video: Path, rounds: int) -> list[object]:
    """A row's cells, as medians of the two commands in turn."""
    pairs = [(measure(video), measure(video, "--captions")) for _ in range(rounds)]
    seconds = (statistics.median(taken[0] for taken in side) for side in zip(*pairs, strict=True))
    added = (statistics.median(read[at] / plain[at] - 1 for plain, read in pairs) for at in (0, 1))
    cells = (*map("{:.1f}".format, seconds), *map("{:.0%}".format, added))
    return [video.name, pairs[0][1][2], *cells]


def main() -> None:
    """Print each row as soon as it is measured."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path)
    parser.add_argument("--minutes", type=int, default=30, help="of the rendered survey")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    recording = Captioned("captioned", recordings.H264.options)
    videos = [*options.videos, recording.video(CACHE, options.minutes)]
    print(f"{machine()}\n\n{table(_HEADER)}", end="")
    for video in videos:
        print(row(summary(video, options.rounds)), end="", flush=True)


if __name__ == "__main__":
    main()
