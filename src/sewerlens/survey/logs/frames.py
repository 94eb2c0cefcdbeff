"""Finds the frame of a run that shows a logged time, distance or photo."""

import bisect
import itertools
import statistics
from functools import cached_property

from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.logs.files import plain_name
from sewerlens.survey.records import Run
from sewerlens.survey.scan.stored import Scan

# In metres: how near the counter must come, and what counts as the same place.
_NEAR, _SAME = 0.5, 0.05
# Logs round their times, and a last entry is often made as the recording stops.
_NEAR_SECONDS = 3.0
# A caption that hides the counter is over sooner.
_HIDDEN_SECONDS = 15.0


class RunFrames:
    """The times of one run's sampled frames that show the pipe, and the counter in each."""

    def __init__(self, run: Run, scan: Scan, odometer: Odometer) -> None:
        self.run, self._scan = run, scan
        self.start = run.start_time or 0.0
        is_last = run.end_time is None or run.end_time >= round(scan.end_time or 0, 3)
        self.end = float("inf") if is_last else run.end_time or 0.0
        self.odometer = odometer.between(self.start, self.end)
        self.times = [f.time for f in scan.frames if self.holds(f.time) and not f.unseen]

    def holds(self, time: float) -> bool:
        """Whether that moment is in this run."""
        return self.start <= time < self.end

    def at_time(self, time: float) -> float | None:
        """The nearest frame, if one is near."""
        after = bisect.bisect_left(self.times, time)
        near = (at for at in self.times[max(0, after - 1) : after + 1])
        nearest = min(near, key=lambda at: abs(at - time), default=None)
        return nearest if nearest is not None and abs(nearest - time) <= _NEAR_SECONDS else None

    def at_distance(self, distance: float, after: float = 0.0) -> float | None:
        """Operators stop to log, so this is the middle of the longest stay at that distance.

        The way back counts only for a distance that the way out did not pass.
        """
        metres = self.odometer.metres_per_unit
        for part in self._legs:
            misses = {time: abs(at - distance) * metres for time, at in part if time >= after}
            least = min(misses.values(), default=_NEAR + 1)
            if least <= _NEAR:
                groups = itertools.groupby(misses, key=lambda time: misses[time] <= least + _SAME)
                stays = [list(times) for is_there, times in groups if is_there]
                longest = max(stays, key=lambda times: times[-1] - times[0])
                middle = (longest[0] + longest[-1]) / 2
                return min(longest, key=lambda time: (round(misses[time], 2), abs(time - middle)))
        return None

    def of_photo(self, name: str | None) -> float | None:
        """The position of the still with that name."""
        return self._stills.get(plain_name(name)) if name else None

    def counter_at(self, time: float) -> float | None:
        """What the counter showed then, or just before a caption hid it."""
        if (distance := self.odometer.distance_at(time)) is not None or self._scan.is_stills:
            return distance
        earlier = self.odometer.between(time - _HIDDEN_SECONDS, time).readings
        return next(reversed(earlier.values()), None)

    def as_counted(self, distance: float) -> float:
        """With no more decimals than the counter has. OCR takes an edge for one more digit."""
        return round(distance, self._decimals)

    @cached_property
    def _decimals(self) -> int:
        shown = [frame.counter.decimals for frame in self._scan.frames if frame.counter]
        return max(1, statistics.mode(shown)) if shown and not self._scan.is_stills else 3

    @cached_property
    def _stills(self) -> dict[str, float]:
        return {plain_name(name): float(at) for at, name in enumerate(self._scan.images)}

    @cached_property
    def _legs(self) -> list[list[tuple[float, float]]]:
        """(time, distance) on the way out, and in the whole run."""
        read = ((time, self.odometer.distance_at(time)) for time in self.times)
        known = [(time, at) for time, at in read if at is not None]
        outwards = self.odometer.outwards
        travels = {time: outwards * (self.odometer.travel_at(time) or 0) for time, _ in known}
        turn = max(reversed(travels), key=travels.__getitem__, default=0.0)
        return [[reading for reading in known if reading[0] <= turn], known]
