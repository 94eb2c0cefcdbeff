"""Reads the distance counter while a survey is scanned."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from sewerlens.core.decoding import Pixels
from sewerlens.core.errors import InputError
from sewerlens.survey.distance.choice import Choice, Series, choose_counter
from sewerlens.survey.distance.locate import read_still
from sewerlens.survey.distance.ocr import Region
from sewerlens.survey.distance.progress import PictureProgress
from sewerlens.survey.distance.search import NumberSearch
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.stored import CounterSearch

# While the whole picture is searched, later frames wait.
_WAITING_BYTES = 24 << 20


def second_of(time: float) -> int:
    """The second that a frame falls in. The first frame of each gets a distance."""
    return math.floor(time + 1e-3)


class CounterReadings:
    """Gathers what the counter shows. This base reads nothing."""

    def look(self, frame: ScannedFrame, pixels: Callable[[], Pixels] | None) -> None:
        """Take each sampled frame, in order. One that was not decoded has no `pixels`."""

    def finish(self, progress: PictureProgress) -> Choice:
        """The readings, after the last frame."""
        return Choice({})

    def close(self) -> None:
        """Drop any readings that are still to be taken."""


class _VideoCounter(CounterReadings):
    """Reads once a second and at the end, on a thread of its own so that the scan goes on."""

    def __init__(self, region: Region | None) -> None:
        self._region = region
        self._search = NumberSearch(region)
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[Future[None]] = deque()
        self._second: int | None = None
        self._radii = 0.0
        self._was_unseen = False
        self._unread: tuple[ScannedFrame, Callable[[], Pixels]] | None = None

    def look(self, frame: ScannedFrame, pixels: Callable[[], Pixels] | None) -> None:
        width, height = frame.size
        if self._region and (self._region[0] >= width or self._region[1] >= height):
            raise InputError(f"the counter's region is outside the {width}x{height} picture")
        self._radii += abs(frame.advance or 0)
        if pixels:
            self._unread = frame, pixels
            if second_of(frame.time) != self._second:
                self._read(frame, pixels)

    def _read(self, frame: ScannedFrame, picture: Callable[[], Pixels]) -> None:
        self._unread, pixels = None, picture()
        waiting, most = self._waiting, _WAITING_BYTES // pixels.nbytes
        while waiting and (waiting[0].done() or len(waiting) > most):
            waiting.popleft().result()
        is_back = self._was_unseen and not frame.unseen
        waiting.append(
            self._thread.submit(self._search.add, frame.time, pixels, self._radii, is_new=is_back)
        )
        self._second, self._radii, self._was_unseen = second_of(frame.time), 0.0, bool(frame.unseen)

    def finish(self, progress: PictureProgress) -> Choice:
        if self._unread:
            self._read(*self._unread)
        while self._waiting:
            self._waiting.popleft().result()
        self._search.finish()
        return choose_counter(self._search.numbers, progress, is_pointed_out=bool(self._region))

    def close(self) -> None:
        # Waits for the reading in hand, since the next survey uses the same OCR engine.
        self._thread.shutdown(cancel_futures=True)


class _StillCounters(CounterReadings):
    """Stills may be far apart and from several cameras, so each is searched, and stands alone."""

    def __init__(self, region: Region | None) -> None:
        self._region = region
        self._figures: Series = {}

    def look(self, frame: ScannedFrame, pixels: Callable[[], Pixels] | None) -> None:
        if pixels and (figure := read_still(pixels(), self._region)):
            self._figures[frame.time] = figure

    def finish(self, progress: PictureProgress) -> Choice:
        return Choice(self._figures)


def start_reading(search: CounterSearch | None, *, stills: bool) -> CounterReadings:
    """Without a `search`, nothing is read. Close it afterwards."""
    if search is None:
        return CounterReadings()
    return _StillCounters(search.region) if stills else _VideoCounter(search.region)
