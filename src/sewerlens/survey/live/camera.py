"""What a live picture tells of the camera: its roll, and whether the picture has frozen."""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from sewerlens.core.decoding import Pixels
from sewerlens.standards.pipes import METRES
from sewerlens.survey.distance.choice import choose_counter
from sewerlens.survey.distance.progress import PictureProgress
from sewerlens.survey.distance.search import NumberSearch
from sewerlens.survey.scan.legs import MEASURING_RATE
from sewerlens.survey.scan.missed import VIEW_METRES
from sewerlens.survey.scan.roll import RollMeter
from sewerlens.survey.scan.travel import PipeView, measure_step
from sewerlens.video.picture import sketch

_READ_EVERY_SECONDS = 1.0
_MOST_WAITING = 8
_MOST_SLACK_METRES = 1.5
# Only so many seconds of a long pause are kept.
_LONGEST_MEMORY_SECONDS = 120.0


class LiveCamera:
    """Give it each frame that shows a pipe. The picture last changed at `moved_at`.

    Over a frozen picture, unlike a standing camera's, the counter runs on. So that is read while
    the picture stands still, on a thread of its own.
    """

    def __init__(self) -> None:
        self.moved_at = 0.0
        self._roll = RollMeter()
        self._view: PipeView | None = None
        self._looked_at = self._read_at = self._searched_since = -math.inf
        self._thread = ThreadPoolExecutor(1)
        self._search = NumberSearch()
        self._readings: deque[Future[bool]] = deque()
        self._is_frozen = False

    @property
    def roll(self) -> float | None:
        """As in a `ScannedFrame`."""
        return self._roll.roll

    def add(self, time: float, pixels: Pixels) -> None:
        """Only a few frames a second are looked at."""
        if time - self._looked_at < 1 / MEASURING_RATE:
            return
        view, before, self._looked_at = PipeView(sketch(pixels)), self._view, time
        if before is None or view.differs_from(before):
            self._roll.add(view, measure_step(before, view) if before else None)
            self._view, self._is_frozen, self._searched_since = view, False, -math.inf
            self.moved_at = self._read_at = time
            while self._readings:
                self._readings.pop().cancel()
        elif time >= self._read_at + _READ_EVERY_SECONDS and len(self._readings) < _MOST_WAITING:
            if time > self._searched_since + _LONGEST_MEMORY_SECONDS:
                self._search, self._searched_since = NumberSearch(), time
            self._read_at = time
            self._readings.append(self._thread.submit(_has_run_on, self._search, time, pixels))

    def is_frozen(self, *, wait: bool = False) -> bool:
        """By the readings that are done, or with `wait`, by all."""
        while self._readings and (wait or self._readings[0].done()):
            self._is_frozen |= self._readings.popleft().result()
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
