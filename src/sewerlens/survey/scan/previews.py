"""Small copies of the frames that a clip may show, gathered during the scan."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from sewerlens.survey.scan.legs import LONGEST_LEG_SECONDS
from sewerlens.video.frame import Frame, preview_frames
from sewerlens.video.picture import SmallCopy

# A clip runs from so long before an observation's best frame until so long after.
SECONDS_BEFORE, SECONDS_AFTER = 2.0, 1.5

_REACH_SECONDS = SECONDS_BEFORE + LONGEST_LEG_SECONDS


class Preview(NamedTuple):
    """A frame's time, and its small copy if it was decoded."""

    time: float
    small: SmallCopy | None


class Previews:
    """Holds those that are near enough to a sample."""

    def __init__(self) -> None:
        self._waiting: list[Preview] = []
        self._sampled_at = -math.inf

    def offer(self, frames: Iterable[Frame]) -> None:
        """Take the next leg's frames."""
        self._waiting += (
            Preview(frame.time, frame.small() if frame.has_small else None)
            for frame in preview_frames(frames)
        )
        newest = self._waiting[-1].time
        self._waiting = [
            preview
            for preview in self._waiting
            if min(preview.time - self._sampled_at, newest - preview.time) <= _REACH_SECONDS
        ]

    def take(self, time: float) -> tuple[Preview, ...]:
        """Those up to a sample's time."""
        taken = tuple(preview for preview in self._waiting if preview.time <= time)
        self._waiting, self._sampled_at = self._waiting[len(taken) :], time
        return taken
