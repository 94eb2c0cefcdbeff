"""Links detections over time, so that one defect is one track.

Moving along a pipe zooms the picture about the pipe's centre, and panning shifts that centre. A
detection continues a track if some plausible zoom of an earlier box lands on it. Where the
distance is known, the earlier box is the one seen from the nearest place, not the latest, so a
defect is recognised after a pause or a reversal of any length.
"""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from sewerlens.core.catalogue import meaning_of
from sewerlens.core.decoding import Array
from sewerlens.survey.scan.frames import Detection, Point, ScannedFrame
from sewerlens.survey.tracking.tracks import Sighting, Track

_SAME_KIND_DUPLICATE_IOU = 0.4
_OTHER_KIND_DUPLICATE_IOU = 0.65
_MIN_AFFINITY = 0.2
_PAN_AFFINITY = 0.21

# A track is lost after this far, or without a counter after this long of looking down the pipe.
_REACH_METRES = 0.8
_PATIENCE_SECONDS = 3.0
_WALL_TIME_SHARE = 0.15
_LEVEL_METRES = 0.15
_PASSED_METRES = 0.5
_PAN_METRES = 0.3
_PAN_SHIFT = 0.12  # Of the picture's width.

_LOG_ZOOMS = np.linspace(-1.4, 1.4, 29)
_LOG_ZOOM_NOISE = 0.35
_FASTEST_LOG_SHRINK = 0.55
_LEAST_SHRUNK = 0.6
_NEAREST_VISIBLE_METRES = 0.12

_FLICKER_SECONDS = 0.4
_LATELY_SECONDS = 1.2
_MOST_RECENT_FRAMES = 60
_MIN_HIT_SHARE = 0.33


class Tracker:
    """Feed it samples in order. With `stills`, one strong detection is enough for a track."""

    def __init__(self, *, stills: bool = False) -> None:
        self._stills = stills
        self._tracks: list[Track] = []
        self._clock = 0.0
        self._recent: deque[float] = deque(maxlen=_MOST_RECENT_FRAMES)

    @property
    def tracks(self) -> list[Track]:
        """The confirmed tracks, in order of first sight."""
        return [track for track in self._tracks if track.confirmed]

    def add(self, sample: ScannedFrame) -> list[Track]:
        """Take one frame's detections, and return the tracks that they have just confirmed."""
        if any(_is_hole_at(sample.centre, seen) for seen in sample.seen):
            sample.centre = None
        self._advance(sample)
        sightings = [Sighting(sample, seen) for seen in _without_duplicates(sample.seen)]
        pairs = [
            (affinity + self._claim(track), index, track)
            for index, sighting in enumerate(sightings)
            for track in self._tracks
            if (affinity := self._affinity(track, sighting)) >= _MIN_AFFINITY
        ]
        homes: dict[int, Track] = {}
        for _, index, track in sorted(pairs, key=lambda pair: -pair[0]):
            if index not in homes and track not in homes.values():
                homes[index] = track
        confirmed = []
        for index, sighting in enumerate(sightings):
            if index not in homes:
                homes[index] = Track()
                self._tracks.append(homes[index])
            track = homes[index]
            track.add(sighting)
            track.looked_at = self._clock
            if not track.confirmed and self._is_no_flicker(track):
                track.confirmed = True
                confirmed.append(track)
        return confirmed

    def forget_the_past(self) -> None:
        """Drop lost tracks and old sightings, so that a camera can be watched without end."""
        self._tracks = [track for track in self._tracks if not self._is_lost(track)]
        for track in self._tracks:
            del track.sightings[1:-_MOST_RECENT_FRAMES]

    def _advance(self, sample: ScannedFrame) -> None:
        if self._recent and sample.moved:
            share = 1.0 if sample.centre or self._stills else _WALL_TIME_SHARE
            self._clock += share * (sample.time - self._recent[-1])
        self._recent.append(sample.time)
        if sample.cut:
            self._clock += 2 * _PATIENCE_SECONDS
        self._tracks = [one for one in self._tracks if one.confirmed or not self._is_lost(one)]

    def _is_lost(self, track: Track) -> bool:
        return self._clock - track.looked_at > _PATIENCE_SECONDS

    def _is_no_flicker(self, track: Track) -> bool:
        if self._stills:
            return track.strong_count > 0
        times = [sighting.sample.time for sighting in track.sightings]
        if track.strong_count < 2 or times[-1] - times[0] < _FLICKER_SECONDS:
            return False
        if len(times) == 2 and times[0] != self._recent[-2]:
            return False
        # At a high frame rate, a few scattered hits are still a flicker.
        lately = [time for time in self._recent if times[-1] - time <= _LATELY_SECONDS]
        return sum(time >= lately[0] for time in times) >= _MIN_HIT_SHARE * len(lately)

    def _claim(self, track: Track) -> float:
        """A defect in view goes before one just passed, and a known one before a stray box."""
        recency = math.exp((track.looked_at - self._clock) / (_PATIENCE_SECONDS / 2))
        return recency * (1.0 if track.confirmed else 0.4)

    def _affinity(self, track: Track, sighting: Sighting) -> float:
        travel, last = sighting.sample.travel, track.sightings[-1]
        views = [] if travel is None else track.seen_near(travel, _REACH_METRES)
        if self._is_lost(track) and (self._stills or not views):
            return 0
        if not views and travel is not None and last.sample.travel is not None:
            return 0
        return max(self._likeness(track, earlier, sighting) for earlier in views or [last])

    def _likeness(self, track: Track, earlier: Sighting, now: Sighting) -> float:
        if not track.is_of_kind(now.seen.label):
            # A model often wavers between two names for one thing.
            overlap = float(_iou(earlier.seen.box, now.seen.box))
            wavers = earlier.seen.model_id == now.seen.model_id and not self._is_lost(track)
            return overlap / 2 if wavers and overlap > _OTHER_KIND_DUPLICATE_IOU else 0
        affinity = _zoom_affinity(track, earlier, now)
        if track.confirmed and not self._stills and _may_have_panned(track, earlier, now):
            return max(affinity, _PAN_AFFINITY)
        return affinity


def _zoom_affinity(track: Track, earlier: Sighting, now: Sighting) -> float:
    """The best overlap of `now` with a zoom of `earlier`, less a cost for an unexpected zoom."""
    before, travel = earlier.sample.travel, now.sample.travel
    zooms, expected, cost = _LOG_ZOOMS, 0.0, 0.15
    if before is not None and travel is not None:
        most = (travel - before) / _NEAREST_VISIBLE_METRES
        lowest, highest = min(most, 0) - _LOG_ZOOM_NOISE, max(most, 0) + _LOG_ZOOM_NOISE
        zooms = zooms[(zooms >= lowest) & (zooms <= highest)]
        if track.abreast is not None and before < track.abreast:
            if travel > track.abreast + _LEVEL_METRES and travel > before + _PASSED_METRES:
                return 0  # It is behind the camera.
            if not now.is_clipped and now.breadth < _LEAST_SHRUNK * track.widest_by(travel):
                return 0  # It has been growing, so this is the next one along.
            ahead = max(track.abreast - travel, _NEAREST_VISIBLE_METRES / 2)
            expected = float(
                np.clip(math.log((track.abreast - before) / ahead), zooms[0], zooms[-1])
            )
            cost = 0.3
    else:
        # A box that is suddenly far smaller is the next defect along, not this one receding.
        zooms = zooms[zooms >= -_FASTEST_LOG_SHRINK]
    about, limits = np.tile(earlier.centre, 2), np.tile(now.sample.size, 2)
    spread = (np.array(earlier.seen.box) - about) * np.exp(zooms)[:, None]
    # The centre's estimate jitters, so the box is tried both with and without its shift.
    landed = (np.stack((about, np.tile(now.centre, 2)))[:, None] + spread).clip(0, limits)
    return float((_iou(landed, now.seen.box) - cost * np.abs(zooms - expected)).max())


def _may_have_panned(track: Track, earlier: Sighting, now: Sighting) -> bool:
    """Turned to look at a defect, the camera sees a box that no zoom would give."""
    before, travel = earlier.sample.travel, now.sample.travel
    if before is not None and travel is not None:
        is_level = track.abreast is not None and abs(travel - track.abreast) < _LEVEL_METRES
        if abs(travel - before) > _PAN_METRES and not is_level:
            return False
    if earlier.sample.centre is None or now.sample.centre is None:
        return True
    return math.dist(earlier.centre, now.centre) > _PAN_SHIFT * now.sample.size[0]


def _is_hole_at(centre: Point | None, seen: Detection) -> bool:
    """Faced squarely, a hole in the wall is a dark patch just like the pipe's far end."""
    if centre is None or meaning_of(seen.label) != "rupture":
        return False
    low, high = np.array(seen.box[:2]), np.array(seen.box[2:])
    return bool((np.abs(centre - (low + high) / 2) < 0.35 * (high - low)).all())


def _without_duplicates(detections: list[Detection]) -> list[Detection]:
    """Drop a second box on one defect: from another model, or from one model under another name."""

    def repeats(one: Detection, better: Detection) -> bool:
        overlap = _iou(one.box, better.box)
        if meaning_of(one.label) == meaning_of(better.label):
            return bool(overlap > _SAME_KIND_DUPLICATE_IOU)
        return one.model_id == better.model_id and bool(overlap > _OTHER_KIND_DUPLICATE_IOU)

    kept: list[Detection] = []
    for one in sorted(detections, key=lambda seen: (seen.strong, seen.score), reverse=True):
        if not any(repeats(one, better) for better in kept):
            kept.append(one)
    return kept


def _iou(boxes: ArrayLike, box: ArrayLike) -> Array:
    many, one = np.asarray(boxes), np.asarray(box)
    sides = np.minimum(many[..., 2:], one[2:]) - np.maximum(many[..., :2], one[:2])
    overlap = sides.clip(0).prod(axis=-1)
    areas = (many[..., 2:] - many[..., :2]).prod(axis=-1) + (one[2:] - one[:2]).prod()
    return overlap / (areas - overlap + 1e-9)
