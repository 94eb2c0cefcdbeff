"""One defect's sightings, and what they tell of where it lies."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sewerlens.core.catalogue import meaning_of
from sewerlens.survey.scan.frames import Detection, Point, ScannedFrame

_STATION_METRES = 0.05
_EDGE_SHARE = 0.015
# A defect that is seen over a longer stretch than this is not one point coming nearer.
_LONGEST_APPROACH_STATIONS = 60
# Farther off than this, a model's box is wider than its defect, and so hides its growth.
_FITTED_METRES = 0.6
_MIN_GROWTH = 1.25
_MIN_FIT = 0.85


class Sighting(NamedTuple):
    """A detection in its frame."""

    sample: ScannedFrame
    seen: Detection

    @property
    def centre(self) -> Point:
        """The pipe's centre, or else the picture's."""
        width, height = self.sample.size
        return self.sample.centre or (width / 2, height / 2)

    @property
    def is_clipped(self) -> bool:
        """Whether the box runs out of the picture."""
        (x1, y1, x2, y2), (width, height) = self.seen.box, self.sample.size
        return min(x1 / width, y1 / height, 1 - x2 / width, 1 - y2 / height) < _EDGE_SHARE

    @property
    def reach(self) -> float:
        """From the centre to the box's farthest corner, which grows as 1 / distance ahead."""
        (x1, y1, x2, y2), (x, y) = self.seen.box, self.centre
        return math.hypot(max(x - x1, x2 - x), max(y - y1, y2 - y))

    @property
    def breadth(self) -> float:
        """The box's longer side, as a share of the picture's width."""
        x1, y1, x2, y2 = self.seen.box
        return max(x2 - x1, y2 - y1) / self.sample.size[0]


@dataclass(eq=False)
class Track:
    """Sightings in order of time.

    Attributes:
        abreast: The travel at which the camera draws level with the defect, if its growth tells.
        looked_at: The tracker's clock when it was last seen.
        shown_from: Its picture is from this time or later, if it was well seen then.
        confirmed: Whether it has been seen often enough not to be a flicker.
    """

    sightings: list[Sighting] = field(default_factory=list)
    abreast: float | None = None
    looked_at: float = 0.0
    shown_from: float = 0.0
    confirmed: bool = False
    strong_count: int = 0
    _votes: Counter[str] = field(default_factory=Counter)
    _stations: dict[int, list[Sighting]] = field(default_factory=dict)
    _approach: dict[int, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, sightings: Iterable[Sighting]) -> "Track":
        """A confirmed track of these sightings, which may come in any order."""
        track = cls(confirmed=True)
        for sighting in sorted(sightings, key=lambda sighting: sighting.sample.time):
            track.add(sighting)
        return track

    @property
    def label(self) -> str:
        """The label with the most score over all sightings."""
        return self._votes.most_common(1)[0][0]

    @property
    def start_time(self) -> float:
        """Of its first sighting."""
        return self.sightings[0].sample.time

    @property
    def end_time(self) -> float:
        """Of its last sighting."""
        return self.sightings[-1].sample.time

    def was_seen_as(self, label: str) -> bool:
        """Whether it has been seen as that, under any model's name for it."""
        return any(meaning_of(label) == meaning_of(known) for known in self._votes)

    def add(self, sighting: Sighting) -> None:
        """Extend the track."""
        self.sightings.append(sighting)
        self.strong_count += sighting.seen.strong
        self._votes[sighting.seen.label] += sighting.seen.score  # type: ignore[assignment]
        travel = sighting.sample.travel
        if travel is None:
            return
        station = round(travel / _STATION_METRES)
        self._stations.setdefault(station, [])[1:] = [sighting]
        if sighting.sample.centre and not sighting.is_clipped and station not in self._approach:
            self._approach[station] = (travel, 1 / sighting.reach)
            self.abreast = self._fit_abreast()

    def seen_near(self, travel: float, within: float) -> list[Sighting]:
        """The first and latest sightings from the nearest place; a pan may lie between them."""
        station = round(travel / _STATION_METRES)
        for step in range(round(within / _STATION_METRES) + 1):
            if found := self._stations.get(station - step) or self._stations.get(station + step):
                return found
        return []

    def widest_by(self, travel: float) -> float:
        """The largest `breadth` with which it was first seen from any place short of `travel`."""
        station = round(travel / _STATION_METRES)
        return max(
            (seen[0].breadth for at, seen in self._stations.items() if at < station), default=0
        )

    def _fit_abreast(self) -> float | None:
        if not 3 <= len(self._approach) <= _LONGEST_APPROACH_STATIONS:
            return None
        points = sorted(self._approach.values())
        near = sum(travel >= points[-1][0] - _FITTED_METRES for travel, _ in points)
        travels, smallness = zip(*points[-max(near, 3) :], strict=True)
        if max(smallness) < _MIN_GROWTH * min(smallness):
            return None
        if statistics.correlation(travels, smallness) > -_MIN_FIT:
            return None
        slope, intercept = statistics.linear_regression(travels, smallness)
        return -intercept / slope
