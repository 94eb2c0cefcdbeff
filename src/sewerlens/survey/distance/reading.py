"""Reads the distance counter while a survey is scanned."""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from sewerlens.core.errors import InputError
from sewerlens.survey.distance.counter import CounterReader
from sewerlens.survey.distance.locate import locate_counter, read_still
from sewerlens.survey.distance.ocr import Region
from sewerlens.survey.distance.text import Figure
from sewerlens.survey.scan.footage import Footage, VideoFootage
from sewerlens.survey.scan.stored import CounterSearch
from sewerlens.video.picture import is_blank, thumbnail
from sewerlens.video.reader import TimedFrame, VideoReader

# Far apart first, since the search stops once it has seen the counter change.
_SEARCHED_SHARES = (0.5, 0.9, 0.15, 0.7, 0.3, 0.97, 0.03, 0.6, 0.4)
# Until the counter has been found, whole frames wait for it.
_WAITING_BYTES = 100 << 20


def second_of(time: float) -> int:
    """The second that a frame falls in. The first frame of each gets a distance."""
    return math.floor(time + 1e-3)


class CounterReadings:
    """Gathers what the counter shows, once a second. This base reads nothing."""

    def __init__(self) -> None:
        self._second: int | None = None
        self._figures: dict[float, Figure] = {}

    def look(self, frame: TimedFrame, *, blank: bool) -> None:
        """Take a reading, if this is the first frame of its second."""
        is_first, self._second = second_of(frame.time) != self._second, second_of(frame.time)
        if is_first and not blank:
            self._take(frame)

    def finish(self) -> dict[float, Figure]:
        """The readings by time, after the last frame."""
        return self._figures

    def close(self) -> None:
        """Drop any readings that are still to be taken."""

    def _take(self, frame: TimedFrame) -> None:
        if figure := self._read(frame):
            self._figures[frame.time] = figure

    def _read(self, frame: TimedFrame) -> Figure | None:
        return None


class _VideoCounter(CounterReadings):
    """Finds and reads the counter on a thread of its own, so that the scan need not wait."""

    def __init__(self, video: VideoReader, region: Region | None) -> None:
        super().__init__()
        self._thread = ThreadPoolExecutor(1)
        self._search = self._thread.submit(_find_counter, video, region)
        self._waiting: deque[Future[None]] = deque()

    def finish(self) -> dict[float, Figure]:
        self._search.result()
        while self._waiting:
            self._waiting.popleft().result()
        return super().finish()

    def close(self) -> None:
        # Waits for the reading in hand, since the next survey uses the same OCR engine.
        self._thread.shutdown(cancel_futures=True)

    def _take(self, frame: TimedFrame) -> None:
        waiting, most = self._waiting, _WAITING_BYTES // frame.pixels.nbytes
        while waiting and (waiting[0].done() or len(waiting) > most):
            waiting.popleft().result()
        waiting.append(self._thread.submit(super()._take, replace(frame, previews=())))

    def _read(self, frame: TimedFrame) -> Figure | None:
        reader = self._search.result()
        return reader(frame.pixels) if reader else None


class _StillCounters(CounterReadings):
    """Stills may be far apart and from several cameras, so each is searched, and stands alone."""

    def __init__(self, region: Region | None) -> None:
        super().__init__()
        self._region = region

    def _read(self, frame: TimedFrame) -> Figure | None:
        return read_still(frame.pixels, self._region)


def start_reading(footage: Footage, search: CounterSearch | None) -> CounterReadings:
    """Without a `search`, nothing is read. Close it afterwards."""
    if search is None:
        return CounterReadings()
    if isinstance(footage, VideoFootage):
        return _VideoCounter(footage.reader, search.region)
    return _StillCounters(search.region)


def _find_counter(video: VideoReader, region: Region | None) -> CounterReader | None:
    def is_usable(frame: TimedFrame) -> bool:
        height, width = frame.pixels.shape[:2]
        if region and (region[0] >= width or region[1] >= height):
            raise InputError(f"the counter's region is outside the {width}x{height} picture")
        return not is_blank(thumbnail(frame.pixels))

    frames = (frame.pixels for frame in video.glimpses(_SEARCHED_SHARES) if is_usable(frame))
    place = locate_counter(frames, region)
    return CounterReader(place) if place else None
