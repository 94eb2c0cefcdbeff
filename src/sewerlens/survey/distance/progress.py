"""The camera's travel as the picture shows it, against which a counter is tested."""

import bisect
import itertools
from collections.abc import Iterable, Sequence

Reading = tuple[float, float]

# Over less travel than this, a counter's last digit says more than its speed does.
_LEAST_RADII = 1.0


class PictureProgress:
    """From each sampled frame's (time, radii since the one before, or None if not measured)."""

    def __init__(self, steps: Iterable[tuple[float, float | None]] = ()) -> None:
        self._times: list[float] = []
        self._positions, self._unmeasured = [0.0], [0]
        for time, advance in steps:
            self._times.append(time)
            self._positions.append(self._positions[-1] + (advance or 0))
            self._unmeasured.append(self._unmeasured[-1] + (advance is None))

    def __len__(self) -> int:
        return len(self._times)

    def between(self, start: float, end: float) -> float | None:
        """Radii from one time to a later one, if every step between them was measured."""
        first, last = self._index(start), self._index(end)
        if first == last or self._unmeasured[first] != self._unmeasured[last]:
            return None
        return self._positions[last] - self._positions[first]

    def at_least(self, start: float, end: float) -> float:
        """Radii from one time to a later one, counting only the steps that were measured."""
        return abs(self._positions[self._index(end)] - self._positions[self._index(start)])

    def rates(self, readings: Sequence[Reading]) -> list[float]:
        """A number's change for each radius of travel, wherever both are seen to change."""
        # A log may have many readings for each frame.
        frames = itertools.groupby(readings, key=lambda reading: self._index(reading[0]))
        readings = [next(alike) for _, alike in frames]
        rates: list[float] = []
        start = readings[0] if readings else (0.0, 0.0)
        for before, now in itertools.pairwise(readings):
            radii = self.between(start[0], now[0])
            if radii is None or not self.between(before[0], now[0]):
                start = now
            elif abs(radii) >= _LEAST_RADII and now[1] != start[1]:
                rates.append((now[1] - start[1]) / radii)
                start = now
        return rates

    def paces_while_standing(self, readings: Sequence[Reading]) -> list[float]:
        """A number's change for each second in which the picture stands still."""
        return [
            (value - last) / (time - before)
            for (before, last), (time, value) in itertools.pairwise(readings)
            if self.between(before, time) == 0
        ]

    def _index(self, time: float) -> int:
        return bisect.bisect_right(self._times, time)
