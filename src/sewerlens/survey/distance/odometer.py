"""Distance as a function of time, from readings that are checked against their neighbours."""

import bisect
import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from sewerlens.survey.records import Unit

METRES_PER_UNIT: dict[Unit, float] = {"m": 1.0, "ft": 0.3048}

Reading = tuple[float, float]

# No crawler is faster, so a larger step is a reset, a correction by the operator, or a misread.
_TOP_SPEED = 1.0
_STEP_SLACK_METRES = 0.3
_SPIKE_METRES = 0.12
_MIN_RUN = 3
# Crawlers survey at under 0.3 m/s, so a unitless counter that usually runs faster is in feet.
_FASTEST_USUAL_SPEED = 0.3
_NEAR_METRES = 0.3


def convert(value: float, unit: Unit | None, wanted: Unit | None) -> float:
    """A distance in the wanted unit, or as it is if either is not known."""
    if unit and wanted and unit != wanted:
        return round(value * METRES_PER_UNIT[unit] / METRES_PER_UNIT[wanted], 2)
    return value


class Odometer:
    """Readings of (seconds, distance) in order of time; with none, every answer is None.

    Args:
        readings: Taken as true. `Odometer.checked` first drops those that are not.
        unit: Of the readings, if known.
        longest_gap: Seconds between two readings across which travel is interpolated.
        steady: False for stills, between which the camera may have gone any distance.
    """

    def __init__(
        self,
        readings: Iterable[Reading] = (),
        unit: Unit | None = None,
        longest_gap: float = 10,
        *,
        steady: bool = True,
    ) -> None:
        self.unit = unit
        self._steady = steady
        self.readings = dict(readings)
        self._times, self._values = list(self.readings), list(self.readings.values())
        self._longest_gap = longest_gap
        speeds = np.abs(np.diff(self._values) / np.diff(self._times))
        usual = float(np.median(speeds[speeds > 0])) if speeds.any() else 0.0
        # Without a unit, this guess only sets tolerances. It is never reported.
        self._metres = METRES_PER_UNIT[unit or ("ft" if usual > _FASTEST_USUAL_SPEED else "m")]
        # Footage that was speeded up outruns any crawler.
        typical = float(np.median(speeds)) if len(speeds) else 0.0
        self._top_speed = max(_TOP_SPEED / self._metres, 3 * typical)
        if not steady:
            self._top_speed, self._longest_gap = math.inf, -1.0
        self.jumps: list[float] = []
        self._travels = [value * self._metres for value in self._values[:1]]
        for before, now in itertools.pairwise(self.readings.items()):
            follows = self._can_follow(before, now)
            self._travels.append(self._travels[-1] + follows * (now[1] - before[1]) * self._metres)
            if not follows:
                self.jumps.append(now[0])

    @classmethod
    def checked(cls, readings: Sequence[Reading], unit: Unit | None) -> "Odometer":
        """From OCR's readings, less those that their neighbours contradict."""
        rough = cls(readings, unit)
        return cls(rough._without_spikes(rough._without_stray_runs()), unit)

    def between(self, start: float, end: float) -> "Odometer":
        """With only the readings from `start` up to, but without, `end`."""
        within = [reading for reading in self.readings.items() if start <= reading[0] < end]
        return Odometer(within, self.unit, self._longest_gap, steady=self._steady)

    def travel_at(self, time: float) -> float | None:
        """Metres along the pipe, carried on unbroken through resets and jumps."""
        return self._interpolate(self._travels, time, across_jumps=True)

    def distance_at(self, time: float) -> float | None:
        """What the counter showed."""
        distance = self._interpolate(self._values, time, across_jumps=False)
        return None if distance is None else round(distance, 2)

    def readings_around(self, start: float, end: float) -> tuple[float | None, float | None]:
        """The last reading at or before `start`, and the first at or after `end`."""
        before = self._values[: bisect.bisect_right(self._times, start)][-1:]
        after = self._values[bisect.bisect_left(self._times, end) :][:1]
        return next(iter(before), None), next(iter(after), None)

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
            return round(self._values[index] + short / self._metres, 2)
        is_on_that_pass = abs(short) < 2 * _NEAR_METRES or abs(self._times[index] - time) < 1
        return self._values[index] if is_on_that_pass else None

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
        return not self._can_follow(before, after)

    def _interpolate(self, series: list[float], time: float, *, across_jumps: bool) -> float | None:
        after = bisect.bisect_left(self._times, time)
        if after < len(series) and self._times[after] == time:
            return series[after]
        if not 0 < after < len(series):
            return None
        start, end = self._times[after - 1 : after + 1]
        moved = abs(self._travels[after] - self._travels[after - 1])
        stood = moved < _SPIKE_METRES and self._longest_gap > 0
        if (end - start > self._longest_gap and not stood) or (
            not across_jumps and self._is_jump(after - 1)
        ):
            return None
        return _between((start, series[after - 1]), (end, series[after]), time)

    def _can_follow(self, before: Reading, now: Reading) -> bool:
        most = self._top_speed * (now[0] - before[0]) + _STEP_SLACK_METRES / self._metres
        return abs(now[1] - before[1]) <= most

    def _without_stray_runs(self) -> list[Reading]:
        """A real jump stays; a misread comes back, or is over too soon to be believed."""
        runs: list[list[Reading]] = []
        for reading in self.readings.items():
            if runs and self._can_follow(runs[-1][-1], reading):
                runs[-1].append(reading)
            elif (
                len(runs) > 1
                and len(runs[-1]) < max(_MIN_RUN, len(runs[-2]))
                and self._can_follow(runs[-2][-1], reading)
                and self._is_nearer(runs[-2][-1], runs[-1][-1], reading)
            ):
                runs.pop()
                runs[-1].append(reading)
            else:
                runs.append([reading])
        return [
            reading for run in runs if len(run) >= _MIN_RUN or len(runs) == 1 for reading in run
        ]

    @staticmethod
    def _is_nearer(old: Reading, stray: Reading, now: Reading) -> bool:
        return abs(now[1] - old[1]) < abs(now[1] - stray[1])

    def _without_spikes(self, readings: list[Reading]) -> list[Reading]:
        """Drop a reading that sticks out from both neighbours, as a half-changed digit does."""
        # How far each lies off the line between its neighbours, if it lies outside both.
        offsets = [0.0] * len(readings)
        for index in range(1, len(readings) - 1):
            before, now, after = readings[index - 1 : index + 2]
            low, high = sorted((before[1], after[1]))
            sticks_out = max(low - now[1], now[1] - high) * self._metres > _SPIKE_METRES
            # Beside a real jump there is only one neighbour to go by.
            if sticks_out and self._can_follow(before, after):
                offsets[index] = abs(now[1] - _between(before, after, now[0]))
        # A spike makes its neighbour stick out the other way, but less.
        return [
            reading
            for index, reading in enumerate(readings)
            if not offsets[index] or offsets[index] < max(offsets[index - 1 : index + 2])
        ]


def _between(before: Reading, after: Reading, time: float) -> float:
    return before[1] + (after[1] - before[1]) * (time - before[0]) / (after[0] - before[0])
