"""Gathers a survey's distances while it is scanned, from whichever source it has."""

import math
from collections import Counter, deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Literal

from sewerlens.core.errors import InputError, TableError
from sewerlens.survey.distance.counter import CounterReader
from sewerlens.survey.distance.locate import locate_counter, read_still
from sewerlens.survey.distance.log import read_log
from sewerlens.survey.distance.ocr import Region
from sewerlens.survey.distance.odometer import METRES_PER_UNIT, Odometer, Reading
from sewerlens.survey.distance.text import Figure
from sewerlens.survey.records import Unit
from sewerlens.survey.scan.footage import Footage, VideoFootage
from sewerlens.survey.settings import Settings
from sewerlens.video.picture import is_blank, thumbnail
from sewerlens.video.reader import TimedFrame, VideoReader

# Far apart first, since the search stops once it has seen the counter change.
_SEARCHED_SHARES = (0.5, 0.9, 0.15, 0.7, 0.3, 0.97, 0.03, 0.6, 0.4)
_LOG_GAP_SECONDS = 60
# Until the counter has been found, whole frames wait for it.
_WAITING_BYTES = 100 << 20


class DistanceSource:
    """A source of distances. `rows` are the times for `distances.csv`."""

    source: Literal["counter", "log"] | None = None

    def __init__(self, unit: Unit | None) -> None:
        self.rows: list[float] = []
        self._wanted_unit = unit
        self._figures: dict[float, Figure] = {}

    def look(self, frame: TimedFrame, *, blank: bool) -> None:
        """Take a reading, if this is the first frame of its second."""
        if self.rows and math.floor(frame.time + 1e-3) == math.floor(self.rows[-1] + 1e-3):
            return
        self.rows.append(frame.time)
        if not blank:
            self._take(frame)

    def odometer(self) -> Odometer:
        """After the scan."""
        return Odometer.checked(*self._readings())

    def row(self, odometer: Odometer, time: float) -> float | None:
        """The distance for `distances.csv`: what was read there, and nothing in between."""
        return odometer.readings.get(time)

    def close(self) -> None:
        """Drop any readings that are still to be taken."""

    def _take(self, frame: TimedFrame) -> None:
        if figure := self._read(frame):
            self._figures[frame.time] = figure

    def _read(self, frame: TimedFrame) -> Figure | None:
        return None

    def _readings(self) -> tuple[list[Reading], Unit | None]:
        units = Counter(figure.unit for figure in self._figures.values() if figure.unit)
        shown = units.most_common(1)[0][0] if units else None
        unit = self._wanted_unit or shown
        return [
            (time, _convert(figure.value, figure.unit or shown, unit))
            for time, figure in self._figures.items()
            # Among stills in both units, one that shows none could be in either.
            if figure.unit or len(units) < 2
        ], unit


class _VideoCounter(DistanceSource):
    """Finds and reads the counter on a thread of its own, so that the scan need not wait."""

    source = "counter"

    def __init__(self, video: VideoReader, region: Region | None, unit: Unit | None) -> None:
        super().__init__(unit)
        self._thread = ThreadPoolExecutor(1)
        self._search = self._thread.submit(_find_counter, video, region)
        self._waiting: deque[Future[None]] = deque()

    def odometer(self) -> Odometer:
        self._search.result()
        while self._waiting:
            self._waiting.popleft().result()
        return super().odometer()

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


class _StillCounters(DistanceSource):
    """Stills may be far apart and from several cameras, so each is searched, and stands alone."""

    source = "counter"

    def __init__(self, region: Region | None, unit: Unit | None) -> None:
        super().__init__(unit)
        self._region = region

    def _read(self, frame: TimedFrame) -> Figure | None:
        return read_still(frame.pixels, self._region)

    def odometer(self) -> Odometer:
        return Odometer(*self._readings(), steady=False)


class _Log(DistanceSource):
    source = "log"

    def __init__(self, path: Path, settings: Settings, duration: float | None) -> None:
        readings, stated = read_log(path, settings.encoding)
        super().__init__(settings.unit or stated)
        if duration and readings[0][0] > duration:
            raise TableError(
                f"{path}: the log starts after the video ends; give times in the video"
            )
        self._logged = [(time, _convert(value, stated, settings.unit)) for time, value in readings]

    def odometer(self) -> Odometer:
        return Odometer(self._logged, self._wanted_unit, _LOG_GAP_SECONDS)

    def row(self, odometer: Odometer, time: float) -> float | None:
        return odometer.distance_at(time)


def choose_distance_source(footage: Footage, settings: Settings) -> DistanceSource:
    """The log if there is one; else the counter. Close it afterwards."""
    if not isinstance(footage, VideoFootage):
        if settings.distance_log:
            raise InputError("a distance log needs a video, since stills have no times")
        return _StillCounters(settings.counter_region, settings.unit)
    if settings.distance_log:
        return _Log(settings.distance_log, settings, footage.reader.duration)
    return _VideoCounter(footage.reader, settings.counter_region, settings.unit)


def _find_counter(video: VideoReader, region: Region | None) -> CounterReader | None:
    def is_usable(frame: TimedFrame) -> bool:
        height, width = frame.pixels.shape[:2]
        if region and (region[0] >= width or region[1] >= height):
            raise InputError(f"the counter's region is outside the {width}x{height} picture")
        return not is_blank(thumbnail(frame.pixels))

    frames = (frame.pixels for frame in video.glimpses(_SEARCHED_SHARES) if is_usable(frame))
    place = locate_counter(frames, region)
    return CounterReader(place) if place else None


def _convert(value: float, unit: Unit | None, wanted: Unit | None) -> float:
    if unit and wanted and unit != wanted:
        return round(value * METRES_PER_UNIT[unit] / METRES_PER_UNIT[wanted], 2)
    return value
