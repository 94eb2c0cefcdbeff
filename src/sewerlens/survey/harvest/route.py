"""Where a run's pictures were taken, and what else may be in view from there."""

import math
from typing import NamedTuple

import numpy as np

from sewerlens.survey.distance.odometer import convert
from sewerlens.survey.records import LoggedEntry, Observation, Run, Survey, picture_time
from sewerlens.survey.scan.frames import ScannedFrame

_IN_VIEW_METRES, _IN_VIEW_DIAMETERS = 2.0, 5
_IN_VIEW_SECONDS = 3.0
_USUAL_DIAMETER_METRES = 0.3
# The picture's own measure of travel drifts, so it cannot tell what the way back passes.
_WAY_BACK_METRES = 0.3


class Extent(NamedTuple):
    """From when to when something was seen, and from where to where it lies, as far as known."""

    seconds: tuple[float, float] | None
    metres: tuple[float, float] | None


class Route:
    """One run's kept pictures, as `keys` in order of time. `frames` are its scanned frames."""

    def __init__(self, survey: Survey, run: Run, frames: list[ScannedFrame]) -> None:
        self._survey = survey
        logged = survey.operator_log.entries if survey.operator_log else ()
        # With no unit anywhere, feet keep the wider margin.
        self._unit = survey.coverage.unit or next((e.unit for e in logged if e.unit), None) or "ft"
        self.is_stills = run.start_time is None
        start, end = run.start_time or 0, math.inf if run == survey.runs[-1] else run.end_time or 0
        self.keys = sorted(key for key in survey.pictures if start <= picture_time(key) < end)
        self.frames = [frame for frame in frames if start <= frame.time < end]
        diameter = (run.pipe.diameter or 0) / 1000 or _USUAL_DIAMETER_METRES
        self._reach = max(_IN_VIEW_METRES, _IN_VIEW_DIAMETERS * diameter)
        distances = [at for at in map(self._distance, self.keys) if at is not None]
        # The camera looks ahead; but where the counter counts down, that may be either way.
        counts_up = bool(distances) and distances[0] <= np.median(distances)
        self._margin_behind = self._reach / 2 if counts_up else self._reach
        self._times = np.array([start, *(frame.time for frame in self.frames)])
        advances = [0, *(frame.advance or 0 for frame in self.frames)]
        self._travel = np.cumsum(advances) * diameter / 2

    def extent_of(self, thing: LoggedEntry | Observation) -> Extent:
        """An entry's or an observation's."""
        start = thing.time if isinstance(thing, LoggedEntry) else thing.start_time
        times = [start, thing.end_time, picture_time(thing.frame) if thing.frame else None]
        distances = map(self._metres, (thing.distance, thing.end_distance))
        # An entry that was never closed has an end only in time.
        seen = [key for key in self.keys if _within(picture_time(key), _span(times))]
        return Extent(_span(times), _span([*distances, *map(self._distance, seen)]))

    def may_show(self, key: str, extent: Extent) -> bool:
        """Whether the thing may be in that picture. Where that cannot be told, it may."""
        time, distance = picture_time(key), self._distance(key)
        if self.is_stills:
            return _within(time, extent.seconds)
        if _within(time, extent.seconds, _IN_VIEW_SECONDS):
            return True
        if distance is not None and extent.metres:
            return self._is_in_reach(distance, extent.metres)
        if not extent.seconds:
            return True
        here = self._travel_at(time)
        is_on_way_back = here < self._travel[self._times <= time].max() - _WAY_BACK_METRES
        first, last = sorted(map(self._travel_at, extent.seconds))
        return bool(is_on_way_back) or self._is_in_reach(here, (first, last))

    def metres_between(self, first: str, second: str) -> float:
        """How far the camera advanced from one picture to the other."""
        start, end = self._distance(first), self._distance(second)
        if start is None or end is None:
            start, end = (self._travel_at(picture_time(key)) for key in (first, second))
        return end - start

    def _is_in_reach(self, camera: float, thing: tuple[float, float]) -> bool:
        return thing[0] - self._reach <= camera <= thing[1] + self._margin_behind

    def _distance(self, key: str) -> float | None:
        return self._metres(self._survey.pictures[key].distance)

    def _metres(self, distance: float | None) -> float | None:
        return None if distance is None else convert(distance, self._unit, "m")

    def _travel_at(self, time: float) -> float:
        return float(np.interp(time, self._times, self._travel))


def _span(values: list[float | None]) -> tuple[float, float] | None:
    known = [value for value in values if value is not None]
    return (min(known), max(known)) if known else None


def _within(value: float, span: tuple[float, float] | None, margin: float = 0) -> bool:
    return span is not None and span[0] - margin <= value <= span[1] + margin
