"""A track, summed up as an inspector would log it."""

import hashlib
import math
from typing import NamedTuple

import numpy as np

from sewerlens.core.catalogue import kind_of
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.records import Box, CodeTable, ModelUsed, Observation, codes_of, picture_key
from sewerlens.survey.tracking.clock import clock_position
from sewerlens.survey.tracking.tracks import Sighting, Track

# A point defect stays near its full size for less travel than this; a continuous one, for more.
_CONTINUOUS_METRES = 0.6
_FULL_SIZE_SHARE = 0.75
# The camera looks forwards, so it draws level with a defect a little after it last shows it.
_SHORTEST_LEAD_METRES = 0.1
_LONGEST_LEAD_METRES = 0.5
_WELL_SEEN_BREADTH = 0.3
_FARTHEST_PICTURE_METRES = 1.0


class _Place(NamedTuple):
    """Metres of travel, and a time at which the camera was near there."""

    travel: float
    time: float


def best_sighting(track: Track) -> Sighting:
    """The one to show: from near its place, and confident, whole and large enough to judge."""
    extent, label = _extent(track), track.label

    def merit(sighting: Sighting) -> tuple[bool, bool, bool, bool, float]:
        travel, seen = sighting.sample.travel, sighting.seen
        is_near = extent is None or (
            travel is not None and travel >= extent[0].travel - _FARTHEST_PICTURE_METRES
        )
        size = math.sqrt(min(1, sighting.breadth / _WELL_SEEN_BREADTH))
        clarity = seen.score * size * (0.8 if sighting.is_clipped else 1)
        is_late_enough = sighting.sample.time >= track.shown_from
        return is_near, seen.strong, seen.label == label, is_late_enough, clarity

    return max(track.sightings, key=merit)


def observe(
    track: Track,
    odometer: Odometer,
    models: tuple[ModelUsed, ...],
    salt: str,
    codes: CodeTable | None = None,
) -> Observation:
    """The observation. Its id depends only on `salt`, the footage, and on the track."""
    best, first = best_sighting(track), track.sightings[0]
    distance, end_distance = _place(track, best, odometer)
    clock_from, clock_to = clock_position(track.sightings)
    identity = f"{salt} {track.label} {picture_key(first.sample.time)} {rounded(first.seen.box, 0)}"
    return Observation(
        id=hashlib.sha256(identity.encode()).hexdigest()[:10],
        label=track.label,
        score=round(max(sighting.seen.score for sighting in track.sightings), 3),
        model_id=best.seen.model_id,
        start_time=round(first.sample.time, 3),
        end_time=round(track.sightings[-1].sample.time, 3),
        distance=distance,
        end_distance=end_distance,
        unit=odometer.unit,
        clock_from=clock_from,
        clock_to=clock_to,
        box=rounded(best.seen.box),
        frame=picture_key(best.sample.time),
        **codes_of(track.label, models, codes or {}),  # type: ignore[arg-type]
    )


def rounded(box: Box, digits: int = 1) -> Box:
    """A box without false precision."""
    x1, y1, x2, y2 = (round(corner, digits) for corner in box)
    return x1, y1, x2, y2


def _place(track: Track, best: Sighting, odometer: Odometer) -> tuple[float | None, float | None]:
    """The counter where the camera is closest to the defect, and at its far end if it is long."""
    extent = _extent(track)
    if extent is None:
        return None, None
    (start, first), (end, last) = extent
    if start != end:
        near, far = odometer.distance_near(first, start), odometer.distance_near(last, end)
        return (far, near) if odometer.counts_down and None not in (near, far) else (near, far)
    shown = best.sample.time
    if any(min(first, shown) < jump <= max(first, shown) for jump in odometer.jumps):
        # The counter was reset in between, and the picture shows the count on its own side.
        distance = odometer.distance_near(shown, start)
        return odometer.distance_at(shown) if distance is None else distance, None
    return odometer.distance_near(first, start), None


def _extent(track: Track) -> tuple[_Place, _Place] | None:
    """Where it starts and ends, which is one place unless it is continuous."""
    located = [
        (seen.sample.travel, seen) for seen in track.sightings if seen.sample.travel is not None
    ]
    if not located:
        return None
    # By place, so that a long pause counts once.
    breadths = {round(at, 1): seen.breadth for at, seen in located}
    sizes = list(breadths.values())
    # Far ahead a box hardly grows either, but the camera is not passing along its defect.
    full_size = max(float(np.percentile(sizes, 80)), min(max(sizes), _WELL_SEEN_BREADTH))
    close = [pair for pair in located if pair[1].breadth >= _FULL_SIZE_SHARE * full_size]
    (start, first), (end, last) = (pick(close, key=lambda pair: pair[0]) for pick in (min, max))
    if end - start >= _CONTINUOUS_METRES and kind_of(track.label) != "feature":
        return (
            _Place(start + _SHORTEST_LEAD_METRES, first.sample.time),
            _Place(end + _SHORTEST_LEAD_METRES, last.sample.time),
        )
    farthest, last = max(located, key=lambda pair: (round(pair[0], 1), pair[1].sample.time))
    lead = 0 if track.abreast is None else track.abreast - farthest
    # Facing the wall, the camera is already level with what it sees.
    shortest = _SHORTEST_LEAD_METRES if last.sample.centre else 0
    place = _Place(farthest + min(max(lead, shortest), _LONGEST_LEAD_METRES), last.sample.time)
    return place, place
