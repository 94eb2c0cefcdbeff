"""Distance as a function of time, from readings that are checked against their neighbours."""

import bisect
import itertools
import math
from collections.abc import Iterable

import numpy as np

from sewerlens.core.decoding import Array
from sewerlens.standards.pipes import METRES
from sewerlens.survey.distance.progress import PictureProgress, Reading
from sewerlens.survey.records import Unit

SPIKE_METRES = 0.12

# Unless the footage shows a faster camera, a larger step is
# a reset, a correction by the operator, or a misread.
_TOP_SPEED = 1.0
_STEP_SLACK_METRES = 0.3
# Crawlers survey at under 0.3 m/s, so a unitless counter that usually runs faster is in feet.
_FASTEST_USUAL_SPEED = 0.3
# Few pipes have a radius under the first of these in feet, or over the second in metres.
_RADII_IN_EITHER_UNIT = (0.2, 0.7)
_NEAR_METRES = 0.3
_UNREAD_SECONDS = 3.0
_SURE_RADII = 2.5
_STUCK_METRES, _STUCK_RADII = 1.2, 8.0


def convert(value: float, unit: Unit | None, wanted: Unit | None) -> float:
    """A distance in the wanted unit, or as it is if either is not known."""
    if unit and wanted and unit != wanted:
        return round(value * METRES[unit] / METRES[wanted], 2)
    return value


class Odometer:
    """Readings of (seconds, distance) in order of time; with none, every answer is None.

    Args:
        readings: Taken as true. `checked_odometer` first drops those that are not.
        unit: Of the readings, if known.
        longest_gap: Seconds between two readings across which travel is interpolated.
        steady: False for stills, between which the camera may have gone any distance.
        progress: The picture's own travel, which tells a counter that counts down.
    """

    def __init__(
        self,
        readings: Iterable[Reading] = (),
        unit: Unit | None = None,
        longest_gap: float = 10,
        *,
        steady: bool = True,
        progress: PictureProgress | None = None,
    ) -> None:
        self.unit = unit
        self._steady = steady
        self.readings = dict(readings)
        self._times, self._values = list(self.readings), list(self.readings.values())
        self._longest_gap = longest_gap
        self._progress = progress or PictureProgress()
        rates = self._progress.rates(list(self.readings.items()))
        self._per_radius = abs(float(np.median(rates))) if rates else 0.0
        self.counts_down = len(rates) > 1 and bool(np.percentile(rates, 75) < 0)
        velocities = np.diff(self._values) / np.diff(self._times)
        speeds = np.abs(velocities)
        usual = float(np.median(speeds[speeds > 0])) if speeds.any() else 0.0
        # Without a unit, this guess only sets tolerances. It is never reported.
        self.metres_per_unit = METRES[unit or _likely_unit(usual, self._per_radius)]
        # Footage that was speeded up outruns any crawler.
        typical = float(np.median(speeds)) if len(speeds) else 0.0
        self._top_speed = max(
            _TOP_SPEED / self.metres_per_unit, 3 * typical, 1.5 * _sustained(velocities)
        )
        if not steady:
            self._top_speed, self._longest_gap = math.inf, -1.0
        self._forwards = (-1 if self.counts_down else 1) * self.metres_per_unit
        self.jumps: list[float] = []
        self._travels = [value * self._forwards for value in self._values[:1]]
        for before, now in itertools.pairwise(self.readings.items()):
            follows = self.can_follow(before, now)
            self._travels.append(
                self._travels[-1] + follows * (now[1] - before[1]) * self._forwards
            )
            if not follows:
                self.jumps.append(now[0])

    def between(self, start: float, end: float) -> "Odometer":
        """With only the readings from `start` up to, but without, `end`."""
        within = [reading for reading in self.readings.items() if start <= reading[0] < end]
        return Odometer(
            within, self.unit, self._longest_gap, steady=self._steady, progress=self._progress
        )

    def travel_at(self, time: float) -> float | None:
        """Metres along the pipe, carried on unbroken through resets and jumps.

        Where the readings break off, the picture's own travel carries it on for a moment.
        """
        travel = self._interpolate(self._travels, time, across_jumps=True)
        last = bisect.bisect_right(self._times, time) - 1
        if travel is not None or last < 0 or time > self._times[last] + _UNREAD_SECONDS:
            return travel
        radii = self._progress.between(self._times[last], time)
        if radii is None or not self._per_radius:
            return None
        return self._travels[last] + radii * self._per_radius * self.metres_per_unit

    def distance_at(self, time: float) -> float | None:
        """What the counter showed."""
        distance = self._interpolate(self._values, time, across_jumps=False)
        return None if distance is None else round(distance, 2)

    def readings_around(self, start: float, end: float) -> tuple[float | None, float | None]:
        """The last reading at or before `start`, and the first at or after `end`.

        Where there is none, the nearest one between the two stands in.
        """
        first, last = bisect.bisect_right(self._times, start), bisect.bisect_left(self._times, end)
        within = self._values[first:last]
        before = self._values[max(0, first - 1) : first] or within[:1]
        after = self._values[last : last + 1] or within[-1:]
        return next(iter(before), None), next(iter(after), None)

    @property
    def outwards(self) -> int:
        """1 if the survey was made forwards, and -1 if while pulling back."""
        start = self._travels[0] if self._travels else 0
        farthest = max(self._travels, key=lambda travel: abs(travel - start), default=0)
        return 1 if farthest >= start else -1

    def travel_within(self, start: float, end: float) -> float:
        """Metres from the first to the last reading between two times, with nothing guessed."""
        first, last = bisect.bisect_left(self._times, start), bisect.bisect_right(self._times, end)
        return self._travels[last - 1] - self._travels[first] if first < last else 0.0

    def can_follow(self, before: Reading, now: Reading) -> bool:
        """Whether the camera can have gone from one reading to the other."""
        seen = 2 * self._per_radius * self._progress.at_least(before[0], now[0])
        most = max(seen, self._top_speed * (now[0] - before[0]))
        return abs(now[1] - before[1]) <= most + _STEP_SLACK_METRES / self.metres_per_unit

    def is_stuck(self, before: Reading, now: Reading) -> bool:
        """Whether the picture travelled far between two readings, and the counter did not."""
        radii = self._progress.at_least(before[0], now[0])
        expected = self._per_radius * radii
        is_far = radii > _STUCK_RADII and expected * self.metres_per_unit > _STUCK_METRES
        return is_far and abs(now[1] - before[1]) < expected / 4

    def turns(self, before: Reading, now: Reading, after: Reading) -> bool:
        """Whether the picture shows the camera turning back at the middle one of three readings."""
        first, second = (
            self._progress.between(a[0], b[0]) for a, b in ((before, now), (now, after))
        )
        return (first or 0) * (second or 0) < 0 and self.can_follow(before, now)

    def distance_near(self, time: float, travel: float) -> float | None:
        """What the counter showed as the camera came closest to `travel`, on its pass at `time`."""
        if not self._times:
            return None
        index = min(bisect.bisect_left(self._times, time), len(self._times) - 1)
        if index and time - self._times[index - 1] < self._times[index] - time:
            index -= 1
        index = min(
            (self._walk(index, step, travel) for step in (1, -1)),
            key=lambda i: abs(self._travels[i] - travel),
        )
        short = travel - self._travels[index]
        neighbours = self._travels[max(0, index - 1) : index + 2]
        if min(neighbours) <= travel <= max(neighbours):  # It passed between two readings.
            return round(self._values[index] + short / self._forwards, 2)
        is_on_that_pass = abs(short) < 2 * _NEAR_METRES or abs(self._times[index] - time) < 1
        if not is_on_that_pass:
            return None
        return round(self._values[index] + self._unread_travel(index, short) / self._forwards, 2)

    def _unread_travel(self, index: int, wanted: float) -> float:
        """How much of the wanted metres the picture goes on for, where the readings break off."""
        time = self._times[index]
        if self._times[index + 1 : index + 2] and self._times[index + 1] < time + _UNREAD_SECONDS:
            return 0.0
        onwards = self.travel_at(time + _UNREAD_SECONDS)
        return 0.0 if onwards is None else max(0.0, min(wanted, onwards - self._travels[index]))

    def _walk(self, index: int, step: int, travel: float) -> int:
        """The reading closest to `travel`, going one way in time until the camera has left."""
        best = index
        while 0 <= index + step < len(self._times) and not self._is_jump(min(index, index + step)):
            index += step
            miss, least = (abs(self._travels[at] - travel) for at in (index, best))
            if miss < least:
                best = index
            elif miss > least + _NEAR_METRES:
                break
        return best

    def _is_jump(self, index: int) -> bool:
        before, after = ((self._times[at], self._values[at]) for at in (index, index + 1))
        return not self.can_follow(before, after)

    def _interpolate(self, series: list[float], time: float, *, across_jumps: bool) -> float | None:
        after = bisect.bisect_left(self._times, time)
        if after < len(series) and self._times[after] == time:
            return series[after]
        if not 0 < after < len(series):
            return None
        start, end = self._times[after - 1 : after + 1]
        moved = abs(self._travels[after] - self._travels[after - 1])
        stood = moved < SPIKE_METRES and self._longest_gap > 0
        if (
            (end - start > self._longest_gap and not stood)
            or (not across_jumps and self._is_jump(after - 1))
            or self.is_stuck((start, self._values[after - 1]), (end, self._values[after]))
        ):
            return None
        # The camera may have started or stopped between two readings.
        whole, part = self._progress.between(start, end), self._progress.between(start, time)
        if whole and part is not None and 0 <= part / whole <= 1 and abs(whole) > _SURE_RADII:
            time = start + (end - start) * part / whole
        return interpolate((start, series[after - 1]), (end, series[after]), time)


def _likely_unit(speed: float, per_radius: float) -> Unit:
    least, most = _RADII_IN_EITHER_UNIT
    is_feet = per_radius > most or (speed > _FASTEST_USUAL_SPEED and not 0 < per_radius < least)
    return "ft" if is_feet else "m"


def _sustained(velocities: Array) -> float:
    """The highest speed that is kept up over two steps, as no jump or misreading is."""
    first, second = velocities[:-1], velocities[1:]
    is_kept_up = np.abs(first - second) < np.abs(first + second) / 4
    return float(np.abs(first[is_kept_up]).max(initial=0))


def interpolate(before: Reading, after: Reading, time: float) -> float:
    """The value at a time between two readings."""
    return before[1] + (after[1] - before[1]) * (time - before[0]) / (after[0] - before[0])
