"""Links detections over time, so that one thing in the pipe is one track.

A detection continues a track if some plausible zoom of an earlier box lands on it. Where the
distance is known, the earlier box is the one seen from the nearest place, not the latest, so a
defect is recognised after a pause or a reversal of any length.
"""

import itertools
import math
import statistics
from collections import defaultdict, deque
from dataclasses import dataclass, replace

import numpy as np

from sewerlens.core.boxes import iou
from sewerlens.core.catalogue import meaning_of
from sewerlens.survey.scan.frames import Detection, Point, ScannedFrame
from sewerlens.survey.tracking.matching import may_have_panned, zoom_affinity
from sewerlens.survey.tracking.tracks import Sighting, Track

_MOST_RECENT_FRAMES = 60


@dataclass(eq=False)
class Tracker:
    """Feed it frames in order. They need not be evenly spaced.

    Attributes:
        frame_rate: Frames sampled in a second. If None, it is measured from the latest ones.
        stills: Whether the frames are photographs, of which one is enough to confirm a track.
        pans_confirm: Whether a turn of the camera may also explain a track's second box.
        min_affinity: The overlap with a zoom of an earlier box at which a detection continues it.
        lost_seconds: A track ends after this long unseen, while the camera moves down the pipe.
            At a low frame rate, it always lasts until the next frame.
        lost_metres: With distances, a track is continued only this near to a place that it was
            seen from, or one frame's travel if that is more.
        wall_time_share: The rate at which `lost_seconds` run while the camera faces the wall,
        idle_speed: or advances by fewer pipe radii a second than this.
        confirm_seconds: Two strong detections confirm a track if they span this long,
        confirm_metres: or this much travel,
        confirm_radii: or this much of the picture's own advance.
        sure_score: Neighbouring frames share their mistakes, so it takes this score
        sure_seconds: for this shorter span to do. In footage of few frames, one such detection
            also does in the frame where the camera has turned to the wall.
        min_hit_share: They must also be in this share of the frames since the first of them,
        hit_window_seconds: or of those in this long, if that is fewer.
        sparse_seconds: If frames are farther apart than this, a defect may well show in only
            one, so one strong detection confirms it.
        sparse_radii: The same, after a step of this much of the picture's own advance,
        sparse_metres: or, where that was not measured, of this much travel.
        same_label_iou: Two boxes of one label that overlap more than this are one thing.
        other_label_iou: The same, for one model's boxes of different labels.
    """

    frame_rate: float | None = None
    stills: bool = False
    pans_confirm: bool = False
    min_affinity: float = 0.2
    lost_seconds: float = 3.0
    lost_metres: float = 0.8
    wall_time_share: float = 0.15
    idle_speed: float = 0.1
    confirm_seconds: float = 0.4
    confirm_metres: float = 0.1
    confirm_radii: float = 0.6
    sure_score: float = 0.7
    sure_seconds: float = 0.18
    min_hit_share: float = 0.33
    hit_window_seconds: float = 1.2
    sparse_seconds: float = 1.5
    sparse_radii: float = 1.6
    sparse_metres: float = 0.3
    same_label_iou: float = 0.4
    other_label_iou: float = 0.65

    def __post_init__(self) -> None:
        self._confirmed: list[Track] = []
        self._in_view: list[Track] = []
        # Confirmed tracks by the whole metres that they were seen from; dicts keep their order.
        self._by_metre: dict[int, dict[Track, None]] = defaultdict(dict)
        self._clock = 0.0
        self._recent: deque[ScannedFrame] = deque(maxlen=_MOST_RECENT_FRAMES)
        self._patience, self._reach, self._is_sparse = self.lost_seconds, self.lost_metres, False

    @property
    def tracks(self) -> list[Track]:
        """The confirmed tracks, in order of first sight."""
        return sorted(self._confirmed, key=lambda track: track.start_time)

    def add(self, frame: ScannedFrame, detections: list[Detection] | None = None) -> list[Track]:
        """Take a frame's detections, by default all, and return the tracks that they confirm."""
        detections = frame.seen if detections is None else detections
        if any(_is_hole_at(frame.centre, seen) for seen in detections):
            frame = replace(frame, centre=None)
        self._advance(frame)
        sightings = [Sighting(frame, seen) for seen in self._without_duplicates(detections)]
        candidates = self._candidates(frame) if sightings else []
        pairs = [
            (affinity + self._claim(track), index, track)
            for index, sighting in enumerate(sightings)
            for track in candidates
            if (affinity := self._affinity(track, sighting)) >= self.min_affinity
        ]
        homes: dict[int, Track] = {}
        for _, index, track in sorted(pairs, key=lambda pair: -pair[0]):
            if index not in homes and track not in homes.values():
                homes[index] = track
        confirmed = []
        for index, sighting in enumerate(sightings):
            track = homes.get(index) or Track()
            track.add(sighting)
            track.looked_at = self._clock
            if track not in self._in_view:
                self._in_view.append(track)
            if not track.confirmed and self._is_no_flicker(track):
                track.confirmed = True
                confirmed.append(track)
            if track.confirmed and frame.travel is not None:
                self._by_metre[math.floor(frame.travel)][track] = None
        self._confirmed += confirmed
        return confirmed

    def forget_the_past(self) -> None:
        """Drop lost tracks and old sightings, so that a camera can be watched without end."""
        self._confirmed = [track for track in self._confirmed if not self._is_lost(track)]
        self._by_metre.clear()
        for track in self._in_view:
            del track.sightings[1:-_MOST_RECENT_FRAMES]

    def _advance(self, frame: ScannedFrame) -> None:
        last = self._recent[-1] if self._recent else None
        self._recent.append(frame)
        if last and frame.moved:
            seconds = frame.time - last.time
            is_idling = frame.advance is not None and abs(frame.advance) < self.idle_speed * seconds
            is_driving = self.stills or (frame.centre and not is_idling)
            self._clock += seconds if is_driving else self.wall_time_share * seconds
        interval = self._interval()
        gap = frame.time - last.time if last else math.inf
        self._is_sparse = min(interval, gap) > self.sparse_seconds or self._is_long_step(
            last, frame
        )
        self._patience = max(self.lost_seconds, 1.5 * interval)
        step = _travelled(last, frame) if last and self._is_sparse else 0
        self._reach = max(self.lost_metres, 1.1 * step)
        if frame.cut:
            self._clock += 2 * self._patience
        self._in_view = [track for track in self._in_view if not self._is_lost(track)]

    def _is_long_step(self, last: ScannedFrame | None, frame: ScannedFrame) -> bool:
        if frame.advance is not None:
            return abs(frame.advance) > self.sparse_radii
        return last is not None and _travelled(last, frame) > self.sparse_metres

    def _interval(self) -> float:
        """The usual time between two frames."""
        if self.frame_rate:
            return 1 / self.frame_rate
        gaps = [now.time - before.time for before, now in itertools.pairwise(self._recent)]
        return statistics.median_low(gaps) if gaps else 0.0

    def _is_lost(self, track: Track) -> bool:
        return self._clock - track.looked_at > self._patience

    def _candidates(self, frame: ScannedFrame) -> list[Track]:
        """The tracks in view, and those that the camera may have come back to."""
        found = dict.fromkeys(self._in_view)
        if frame.travel is not None and not self.stills:
            # A track is listed only from where it was confirmed, a little past its first sight.
            margin = 2 * self._reach
            for metre in range(math.floor(frame.travel - margin), math.ceil(frame.travel + margin)):
                found |= self._by_metre.get(metre, {})
        return list(found)

    def _is_no_flicker(self, track: Track) -> bool:
        if self.stills or self._is_sparse:
            return track.strong_count > 0
        frames = [sighting.sample for sighting in track.sightings]
        first, last = frames[0], frames[-1]
        if track.sightings[-1].seen.score >= self.sure_score and self._has_swung_to_wall():
            return True
        if track.strong_count < 2 or (len(frames) == 2 and first is not self._recent[-2]):
            return False
        start = max(first.time, last.time - self.hit_window_seconds)
        lately = [frame for frame in self._recent if frame.time >= start]
        is_sure = any(sighting.seen.score >= self.sure_score for sighting in track.sightings)
        has_lasted = (
            last.time - first.time >= (self.sure_seconds if is_sure else self.confirm_seconds)
            or _travelled(first, last) >= self.confirm_metres
            or abs(sum(frame.advance or 0 for frame in lately[1:])) >= self.confirm_radii
        )
        # At a high frame rate, a few scattered hits are still a flicker.
        hits = sum(frame.time >= start for frame in frames)
        return has_lasted and hits >= self.min_hit_share * len(lately)

    def _has_swung_to_wall(self) -> bool:
        """Whether the camera turned away between two frames too far apart to check each other."""
        if len(self._recent) < 2:
            return False
        before, now = self._recent[-2], self._recent[-1]
        is_turned = bool(before.centre and now.moved and not now.centre)
        return is_turned and now.time - before.time > 2 * self.confirm_seconds

    def _claim(self, track: Track) -> float:
        """A defect in view goes before one just passed, and a known one before a stray box."""
        recency = math.exp((track.looked_at - self._clock) / (self._patience / 2))
        return recency * (1.0 if track.confirmed else 0.4)

    def _affinity(self, track: Track, sighting: Sighting) -> float:
        travel, last = sighting.sample.travel, track.sightings[-1]
        views = [] if travel is None else track.seen_near(travel, self._reach)
        if not views and (self._is_lost(track) or None not in (travel, last.sample.travel)):
            return 0
        return max(self._likeness(track, earlier, sighting) for earlier in views or [last])

    def _likeness(self, track: Track, earlier: Sighting, now: Sighting) -> float:
        if not track.was_seen_as(now.seen.label):
            # A model often wavers between two names for one thing.
            if earlier.seen.model_id != now.seen.model_id or self._is_lost(track):
                return 0
            overlap = float(iou(earlier.seen.box, now.seen.box))
            return overlap / 2 if overlap > self.other_label_iou else 0
        affinity = zoom_affinity(track, earlier, now)
        may_pan = track.confirmed or (self.pans_confirm and track.strong_count > 0)
        if may_pan and not self.stills and may_have_panned(track, earlier, now):
            return max(affinity, self.min_affinity)
        return affinity

    def _without_duplicates(self, detections: list[Detection]) -> list[Detection]:
        """Drop a second box on one thing: from another model, or under another name."""

        def repeats(found: Detection, better: Detection) -> bool:
            overlap = float(iou(found.box, better.box))
            if meaning_of(found.label) == meaning_of(better.label):
                return overlap > self.same_label_iou
            return found.model_id == better.model_id and overlap > self.other_label_iou

        kept: list[Detection] = []
        for found in sorted(detections, key=lambda seen: (seen.strong, seen.score), reverse=True):
            if not any(repeats(found, better) for better in kept):
                kept.append(found)
        return kept


def _travelled(before: ScannedFrame, now: ScannedFrame) -> float:
    """Metres either way, or 0 if that is not known."""
    return 0 if before.travel is None or now.travel is None else abs(now.travel - before.travel)


def _is_hole_at(centre: Point | None, seen: Detection) -> bool:
    """Faced squarely, a hole in the wall is a dark patch just like the pipe's far end."""
    if centre is None or meaning_of(seen.label) not in ("rupture", "hole"):
        return False
    low, high = np.array(seen.box[:2]), np.array(seen.box[2:])
    return bool((np.abs(centre - (low + high) / 2) < 0.35 * (high - low)).all())
