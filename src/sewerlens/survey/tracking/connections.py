"""Laterals and manholes: each is one observation, and what is seen inside is not this pipe's."""

import bisect
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sewerlens.core.boxes import area, iou, share_within
from sewerlens.core.catalogue import meaning_of
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.tracking.reference import Reference
from sewerlens.survey.tracking.tracks import Sighting, Track

MANHOLE, LATERAL = "manhole", "lateral"

# Of the picture's width: a camera that has the pipe's centre farther out than this is turned.
_AHEAD_WITHIN = 0.22
_FILLING_SHARE = 0.5
_WITHIN_SHARE = 0.7
_SAME_BOX_IOU = 0.5
_LONGEST_STEP_SECONDS = 2.0
# A model loses sight of a connection for so many frames as the camera begins to turn to it.
_UNSEEN_FRAMES = 2
# The camera works on the spot while it looks up a lateral.
_STANDING_METRES = 0.3
_STANDING_SECONDS = 5.0
# Two sights of one connection are no farther apart than this: in metres, or in seconds of movement.
_SAME_PLACE = {LATERAL: (0.7, 3.0), MANHOLE: (2.5, 15.0)}
_LONGEST_LOOK_SECONDS = 20.0
_ENTERING_SECONDS = 10.0
# Of the frames inside a manhole, at least this share have a connection's box.
_BOXED_SHARE = 0.2
# A defect that is inside in this share of its sightings was the connection all along.
_INSIDE_SHARE = 1 / 3


class _Visit(NamedTuple):
    """Frames in a row, by position, in which the camera does not look down this pipe."""

    start: int
    end: int


class Connections:
    """A run's laterals and manholes.

    Args:
        frames: The run's, in order.
        features: The tracks of features, of any label.
        reference: The run's, if it has one.

    Attributes:
        tracks: The features, with one for each connection.
        inside: The times of the frames that were taken in a manhole, or up a lateral.
        entered: The manholes among `tracks` that the camera went into. From the pipe, a manhole is
            seen through the pipe's end, and so its box does not explain what is unusual there.
        is_visiting: Whether the camera has yet to move on from a connection that it turned to.
    """

    def __init__(
        self, frames: Sequence[ScannedFrame], features: Sequence[Track], reference: Reference | None
    ) -> None:
        self._frames, self._times = frames, [frame.time for frame in frames]
        steps = itertools.starmap(seconds_moved, itertools.pairwise(frames))
        self._moving = list(itertools.accumulate(steps, initial=0.0))
        connections = [track for track in features if meaning_of(track.label) in _SAME_PLACE]
        self._boxed: dict[float, list[Sighting]] = {}
        for sighting in itertools.chain.from_iterable(track.sightings for track in connections):
            self._boxed.setdefault(sighting.sample.time, []).append(sighting)
        visits = list(self._find_visits(reference)) if connections else []
        self._visits = {track: self._visits_of(track, visits) for track in connections}
        self._places = {track: _place(track) for track in connections}
        inside: dict[str, set[float]] = {MANHOLE: set(), LATERAL: set()}
        for track, own in self._visits.items():
            seen = (frame for visit in own for frame in self._frames_inside(track, visit))
            inside[meaning_of(track.label)].update(frame.time for frame in seen)
        self.inside = inside[MANHOLE] | inside[LATERAL]
        # The pipes that open into a manhole are no laterals of this one.
        connections = [
            track
            for track in connections
            if meaning_of(track.label) == MANHOLE or not _is_mostly_in(track, inside[MANHOLE])
        ]
        ends = (visit.end for own in self._visits.values() for visit in own)
        self.is_visiting = any(self._is_standing(end - 1, len(frames) - 1) for end in ends)
        others = [track for track in features if track not in self._visits]
        self.tracks = others + self._merged(connections)
        entries = [self._moving[self._index(time)] for time in inside[MANHOLE]]
        self.entered = [
            track
            for track in self.tracks
            if meaning_of(track.label) == MANHOLE
            and any(
                abs(self._moving[self._index(time)] - entry) <= _ENTERING_SECONDS
                for time in (track.start_time, track.end_time)
                for entry in entries
            )
        ]

    def in_this_pipe(self, defect: Track) -> Track | None:
        """The defect as it was seen in this pipe, or None if it belongs to a connection."""
        outside = [sighting for sighting in defect.sightings if not self._is_inside(sighting)]
        if len(outside) == len(defect.sightings):
            return defect
        # Counted by place, since a camera stands for long at whatever it is turned to.
        places, own = (
            {self._moving[self._index(sighting.sample.time)] for sighting in sightings}
            for sightings in (defect.sightings, outside)
        )
        strong = sum(sighting.seen.strong for sighting in outside)
        if strong < 2 or len(own) < (1 - _INSIDE_SHARE) * len(places):
            return None
        return Track.of(outside)

    def is_at_start(self, manhole: Track) -> bool:
        """Whether it is the one that the run starts from."""
        travels = [frame.travel for frame in self._frames if frame.travel is not None]
        place = _place(manhole)
        if place is not None and max(travels) - min(travels) > _SAME_PLACE[MANHOLE][0]:
            return abs(place - travels[0]) < (max(travels) - min(travels)) / 2
        # The far manhole comes halfway through a run that has its way back.
        return self._moving[self._index(manhole.start_time)] <= self._moving[-1] / 4

    def _index(self, time: float) -> int:
        return min(bisect.bisect_left(self._times, time), len(self._times) - 1)

    def _is_filled(self, frame: ScannedFrame) -> bool:
        boxes = (sighting.seen.box for sighting in self._boxed.get(frame.time, ()))
        return any(area(box) > _FILLING_SHARE * math.prod(frame.size) for box in boxes)

    def _find_visits(self, reference: Reference | None) -> Iterator[_Visit]:
        frames = self._frames
        away = [
            not _looks_ahead(frame)
            or self._is_filled(frame)
            or bool(reference and reference.is_elsewhere(frame.time))
            for frame in frames
        ]
        # A lateral is a pipe too. It is told by the turns before and after it, on one spot.
        for start, end in _runs(list(map(_looks_ahead, frames))):
            is_between = start > 0 and end < len(frames) and self._is_standing(start, end - 1)
            if is_between and not (reference and reference.is_plain(frames[start].time)):
                away[start:end] = [True] * (end - start)
        for start, end in _runs(away):
            # Separate photographs show no camera going anywhere.
            cuts = (index for index in range(start + 1, end) if frames[index].cut)
            yield from itertools.starmap(_Visit, itertools.pairwise([start, *cuts, end]))

    def _is_standing(self, first: int, last: int) -> bool:
        before, after = self._frames[first].travel, self._frames[last].travel
        if before is None or after is None:
            return self._moving[last] - self._moving[first] < _STANDING_SECONDS
        return abs(after - before) < _STANDING_METRES

    def _visits_of(self, track: Track, visits: list[_Visit]) -> list[_Visit]:
        seen = [self._index(sighting.sample.time) for sighting in track.sightings]

        def is_seen_in(visit: _Visit) -> bool:
            around = self._frames[max(0, visit.start - _UNSEEN_FRAMES) : visit.end + _UNSEEN_FRAMES]
            slack = 0 if any(frame.cut for frame in around) else _UNSEEN_FRAMES
            after = bisect.bisect_left(seen, visit.start - slack)
            return after < len(seen) and seen[after] < visit.end + slack

        def is_runs_end(visit: _Visit) -> bool:
            """A run starts and ends in a manhole, which a model may know only from outside."""
            if meaning_of(track.label) != MANHOLE or any(frame.cut for frame in self._frames):
                return False
            before = self._moving[visit.start] - self._moving[seen[-1]]
            after = self._moving[seen[0]] - self._moving[visit.end - 1]
            return (visit.end == len(self._frames) and 0 <= before <= _ENTERING_SECONDS) or (
                visit.start == 0 and 0 <= after <= _ENTERING_SECONDS
            )

        ends = visits[:1] + visits[-1:]
        return [
            visit for visit in visits if is_seen_in(visit) or (visit in ends and is_runs_end(visit))
        ]

    def _frames_inside(self, track: Track, visit: _Visit) -> list[ScannedFrame]:
        frames = list(self._frames[visit.start : visit.end])
        # On its way up to a connection, the camera still sees this pipe.
        turned = [
            index
            for index, frame in enumerate(frames)
            if not _looks_ahead(frame) or self._is_filled(frame)
        ]
        if not turned or (len(frames) == 1 and frames[0].cut):
            return []
        is_first, is_last = visit.start == 0, visit.end == len(self._frames)
        kind, place = meaning_of(track.label), self._places[track]
        if kind == LATERAL:
            # The wall around a lateral is this pipe's, and is often cracked.
            inside = list(filter(_looks_ahead, frames[turned[0] : None if is_last else turned[-1]]))
        else:
            # One stray box must not turn a long look at a defect into a manhole. A lateral's box
            # counts, since from inside, a shaft and the pipes in its wall look like laterals.
            boxed = [index for index, frame in enumerate(frames) if frame.time in self._boxed]
            if not boxed:
                return []
            start = 0 if is_first else max(turned[0], boxed[0] - _UNSEEN_FRAMES)
            end = None if is_last else min(turned[-1], boxed[-1] + _UNSEEN_FRAMES) + 1
            inside = (
                frames[start:end] if len(boxed) >= _BOXED_SHARE * len(frames[start:end]) else []
            )
        return [
            frame
            for frame in inside
            if place is None
            or frame.travel is None
            or abs(frame.travel - place) <= _SAME_PLACE[kind][0]
        ]

    def _is_inside(self, defect: Sighting) -> bool:
        def holds(connection: Sighting) -> bool:
            inner, outer = defect.seen, connection.seen
            if iou(inner.box, outer.box) > _SAME_BOX_IOU:
                return outer.score >= inner.score  # Two names for one thing.
            # A manhole far ahead is seen through the pipe's end, which may well be broken.
            is_faced = meaning_of(outer.label) == LATERAL or self._is_filled(connection.sample)
            return is_faced and bool(share_within(inner.box, outer.box) > _WITHIN_SHARE)

        time = defect.sample.time
        return time in self.inside or any(map(holds, self._boxed.get(time, ())))

    def _merged(self, connections: list[Track]) -> list[Track]:
        groups: list[list[Track]] = []
        for track in connections:
            homes = (
                group
                for group in reversed(groups)
                if any(self._are_one(known, track) for known in group)
                and not any(_are_side_by_side(known, track) for known in group)
            )
            if home := next(homes, None):
                home.append(track)
            else:
                groups.append([track])
        return [
            Track.of(sighting for track in group for sighting in track.sightings)
            for group in groups
        ]

    def _are_one(self, earlier: Track, later: Track) -> bool:
        kind = meaning_of(earlier.label)
        if kind != meaning_of(later.label):
            return False
        # Laterals that were only driven past may be a row of them.
        if kind == LATERAL and not (self._visits[earlier] or self._visits[later]):
            return False
        metres, seconds = _SAME_PLACE[kind]
        first, second = self._places[earlier], self._places[later]
        if first is not None and second is not None:
            return abs(first - second) <= metres
        if set(self._visits[earlier]) & set(self._visits[later]):
            seconds = max(seconds, _LONGEST_LOOK_SECONDS)
        end, start = self._index(earlier.end_time), self._index(later.start_time)
        return self._moving[start] - self._moving[end] <= seconds and not any(
            frame.cut for frame in self._frames[end + 1 : start + 1]
        )


def seconds_moved(before: ScannedFrame, now: ScannedFrame) -> float:
    """Between two inspected frames. Most of a long wait for the second was spent standing."""
    return now.moved * min(now.time - before.time, _LONGEST_STEP_SECONDS)


def _looks_ahead(frame: ScannedFrame) -> bool:
    middle = (frame.size[0] / 2, frame.size[1] / 2)
    return bool(frame.centre and math.dist(frame.centre, middle) < _AHEAD_WITHIN * frame.size[0])


def _runs(flags: list[bool]) -> list[tuple[int, int]]:
    """The start and end of each row of true flags."""
    changes = [
        at
        for at, pair in enumerate(itertools.pairwise([False, *flags, False]))
        if pair[0] != pair[1]
    ]
    return list(zip(changes[::2], changes[1::2], strict=True))


def _place(track: Track) -> float | None:
    """The travel at which it was seen largest."""
    located = [sighting for sighting in track.sightings if sighting.sample.travel is not None]
    return max(located, key=lambda seen: seen.breadth).sample.travel if located else None


def _is_mostly_in(track: Track, times: set[float]) -> bool:
    within = sum(sighting.sample.time in times for sighting in track.sightings)
    return within > _INSIDE_SHARE * len(track.sightings)


def _are_side_by_side(first: Track, second: Track) -> bool:
    """Two laterals across from each other are two, but a chamber may get any number of boxes."""
    if meaning_of(first.label) == MANHOLE:
        return False
    boxes = {sighting.sample.time: sighting.seen.box for sighting in first.sightings}
    apart = (
        iou(boxes[sighting.sample.time], sighting.seen.box) == 0
        for sighting in second.sightings
        if sighting.sample.time in boxes
    )
    return sum(map(bool, apart)) >= 2
