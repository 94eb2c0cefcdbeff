"""What a live picture tells of the camera: its roll, and whether the picture has frozen."""

import math
from concurrent.futures import Future, ThreadPoolExecutor

from sewerlens.core.decoding import Pixels
from sewerlens.standards.pipes import METRES
from sewerlens.survey.distance.choice import choose_counter
from sewerlens.survey.distance.progress import PictureProgress
from sewerlens.survey.distance.search import NumberSearch
from sewerlens.survey.scan.missed import VIEW_METRES
from sewerlens.survey.scan.pacing import MEASURING_RATE
from sewerlens.survey.scan.roll import RollMeter
from sewerlens.survey.scan.travel import PipeView, measure_step
from sewerlens.video.picture import sketch

_READ_EVERY_SECONDS = 1.0
_MOST_SLACK_METRES = 1.5
# Only so many seconds of a long pause are kept.
_LONGEST_MEMORY_SECONDS = 120.0


class LiveCamera:
    """Give it each frame that shows a pipe."""

    def __init__(self) -> None:
        self.is_frozen = False
        self._roll = RollMeter()
        self._freezing = _FreezeCheck()
        self._view: PipeView | None = None
        self._looked_at = -math.inf

    @property
    def roll(self) -> float | None:
        """As in a `ScannedFrame`."""
        return self._roll.roll

    def add(self, time: float, pixels: Pixels) -> None:
        """Only a few frames a second are looked at."""
        if time - self._looked_at < 1 / MEASURING_RATE:
            return
        view, before, self._looked_at = PipeView(sketch(pixels)), self._view, time
        is_still = before is not None and not view.differs_from(before)
        self.is_frozen = self._freezing.is_frozen(time, pixels, is_still=is_still)
        if not is_still:
            self._roll.add(view, measure_step(before, view) if before else None)
            self._view = view


class _FreezeCheck:
    """Over a frozen picture, unlike a standing camera's, the counter runs on.

    It is read only while the picture stands still, and never keeps a frame waiting.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._reading: Future[bool] | None = None
        self._search: NumberSearch | None = None
        self._started_at = self._read_at = 0.0
        self._is_frozen = False

    def is_frozen(self, time: float, pixels: Pixels, *, is_still: bool) -> bool:
        """Take each frame, and whether it shows the same as the one before."""
        if self._reading and self._reading.done():
            self._is_frozen |= self._search is not None and self._reading.result()
            self._reading = None
        if not is_still:
            self._search, self._is_frozen, self._read_at = None, False, time
        elif not (self._is_frozen or self._reading) and time >= self._read_at + _READ_EVERY_SECONDS:
            if self._search is None or time > self._started_at + _LONGEST_MEMORY_SECONDS:
                self._search, self._started_at = NumberSearch(), time
            self._read_at = time
            self._reading = self._thread.submit(_has_run_on, self._search, time, pixels)
        return self._is_frozen


def _has_run_on(search: NumberSearch, time: float, pixels: Pixels) -> bool:
    search.add(time, pixels)
    figures = list(choose_counter(search.numbers, PictureProgress()).readings.values())[-8:]
    values = list(dict.fromkeys(figure.value for figure in figures))
    # Three readings in order are no misreading.
    if len(values) < 3 or values not in (sorted(values), sorted(values, reverse=True)):
        return False
    metres = (values[-1] - values[0]) * METRES[figures[-1].unit or "ft"]
    # A little way backwards, slack cable is being wound in.
    return not -_MOST_SLACK_METRES <= metres <= VIEW_METRES
