"""Recognises a defect on the way back where there is no distance, by the picture's own travel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sewerlens.core.decoding import Array
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.travel import radii_ahead
from sewerlens.survey.tracking.clock import clock_position, hours_apart, middle_hour
from sewerlens.survey.tracking.tracks import Track

# The camera has turned back once it has come this many radii from its farthest point.
_TURN_RADII = 1.0
_SLACK_RADII = 2.0
# The picture's travel is out by up to this share of the way since the last known place.
_DRIFT_SHARE = 0.15
_MOST_HOURS_APART = 2.5


@dataclass(eq=False)
class _Placed:
    """A track, where it starts and ends in radii, and the camera's `path` when it was last seen."""

    track: Track
    start: float
    end: float
    path: float
    first_pass: int
    last_pass: int


def join_passes(tracks: Sequence[Track], frames: Sequence[ScannedFrame]) -> list[Track]:
    """The tracks, less those that show an earlier one's defect again and have been added to it.

    A defect that is seen only on the way back stays. `frames` are all that the run sampled.
    """
    times = np.array([frame.time for frame in frames])
    steps = _steps(frames)
    positions, paths = steps.cumsum(), np.abs(steps).cumsum()
    passes = _passes(positions)
    if not passes.any():
        return list(tracks)
    kept: list[_Placed] = []
    drift = matched_at = 0.0
    for track in tracks:
        at = np.searchsorted(times, [sighting.sample.time for sighting in track.sightings])
        ahead = [radii_ahead(seen.reach, seen.sample.size) for seen in track.sightings]
        start, end = np.percentile(positions[at] + ahead - drift, (20, 80))
        placed = _Placed(track, start, end, paths[at[-1]], passes[at[0]], passes[at[-1]])
        earlier = min(
            (other for other in kept if _may_be_one(other, placed, matched_at)),
            key=lambda other: abs(_offset(other, placed)),
            default=None,
        )
        if earlier is None:
            kept.append(placed)
            continue
        drift, matched_at = drift + _offset(earlier, placed), placed.path
        earlier.last_pass, earlier.path = placed.last_pass, placed.path
        for sighting in track.sightings:
            earlier.track.add(sighting)
    return [placed.track for placed in kept]


def _steps(frames: Sequence[ScannedFrame]) -> Array:
    """Each frame's advance. One that was not measured is taken from the speeds on both sides."""
    times = np.array([frame.time for frame in frames])
    steps = np.array([frame.advance for frame in frames], float)
    seconds, is_known = np.diff(times, prepend=-math.inf), ~np.isnan(steps)
    if not is_known.any():
        return np.zeros(len(frames))
    speeds = np.interp(times, times[is_known], (steps / seconds)[is_known])
    is_guessed = ~is_known & np.array([not frame.unseen for frame in frames]) & (seconds < 3)
    return np.where(is_guessed, speeds * np.minimum(seconds, 3), np.nan_to_num(steps))


def _passes(positions: Array) -> Array:
    """For each frame, how often the camera has turned back by then."""
    turns = np.zeros(len(positions), int)
    direction, farthest = 1, 0
    for index, position in enumerate(positions):
        back = direction * (positions[farthest] - position)
        if back <= 0:
            farthest = index
        elif back > _TURN_RADII:
            turns[min(farthest + 1, index)] = 1
            direction, farthest = -direction, index
    return turns.cumsum()


def _offset(earlier: _Placed, later: _Placed) -> float:
    """How far `later` lies outside `earlier`; a part of a long defect may lie anywhere in it."""
    return max(later.start - earlier.end, 0) + min(later.end - earlier.start, 0)


def _may_be_one(earlier: _Placed, later: _Placed, matched_at: float) -> bool:
    if later.first_pass <= earlier.last_pass or not earlier.track.was_seen_as(later.track.label):
        return False
    way = later.path - max(earlier.path, matched_at)
    if abs(_offset(earlier, later)) > _SLACK_RADII + _DRIFT_SHARE * way:
        return False
    if all(placed.track.sightings[0].sample.travel is not None for placed in (earlier, later)):
        return False  # The tracker had distances, and kept them apart.
    first, second = (middle_hour(*clock_position(at.track.sightings)) for at in (earlier, later))
    return first is None or second is None or hours_apart(first, second) < _MOST_HOURS_APART
