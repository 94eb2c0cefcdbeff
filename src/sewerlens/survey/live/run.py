"""A run that is still going on: each frame may settle a few observations, once each."""

from collections import deque

from sewerlens.core.catalogue import meaning_of
from sewerlens.survey.records import Observation
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.novelty import NoveltyMeter
from sewerlens.survey.tracking.connections import MANHOLE, Connections, seconds_moved
from sewerlens.survey.tracking.ranking import Groups
from sewerlens.survey.tracking.reference import Reference
from sewerlens.survey.tracking.run import Observer, TrackerPair
from sewerlens.survey.tracking.tracks import Track
from sewerlens.survey.tracking.unusual import find_unusual

_REMEMBERED_SECONDS = 120.0
_REMEMBERED_VIEWS = 300
# A manhole that is seen before the camera has moved for this long is the one that it started in.
_SETTING_OFF_SECONDS = 10.0
# An unusual stretch waits so long for a model to name it.
_NAMING_SECONDS = 2.0


class LiveRun:
    """Compares the pipe with what it has seen so far. Its memory is bounded."""

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self._trackers = TrackerPair(observer.models, None)
        self._meter = NoveltyMeter(sections_ahead=0, sections_behind=18)
        self._frames: deque[ScannedFrame] = deque()
        self._views: deque[ScannedFrame] = deque(maxlen=_REMEMBERED_VIEWS)
        self._reference: Reference | None = None
        self._defects: list[Track] = []
        self._features: list[Track] = []
        self._held: list[Track] = []
        self._groups = Groups()
        self._moved = 0.0
        self._unusual_until = -1.0
        self._unusual_is_due: float | None = None

    @property
    def reference(self) -> str:
        """As a run's in a report: `compared`, or why nothing can be unusual yet."""
        if self._reference:
            return "compared"
        return "no_features" if self._frames and not self._meter.has_features else "too_short"

    def add(self, frame: ScannedFrame, jpeg: bytes) -> list[Observation]:
        """Take the next inspected frame, and return the observations that it settles."""
        if self._frames:
            self._moved += seconds_moved(self._frames[-1], frame)
        self._frames.append(frame)
        if measured := self._meter.add(frame, jpeg):
            self._views.extend(measured)
            self._reference, self._unusual_is_due = Reference.of(self._views), frame.time
        defects, features = self._trackers.add(frame)
        self._defects += defects
        self._held += defects
        found = self._settle(features, frame.time)
        self._forget(frame.time - _REMEMBERED_SECONDS)
        return found

    def finish(self) -> list[Observation]:
        """What was still held back when the camera's picture ended."""
        self._unusual_is_due = 0.0
        return self._settle([], None) if self._frames else []

    def _settle(self, features: list[Track], now: float | None) -> list[Observation]:
        due = self._unusual_is_due
        is_due = due is not None and (now is None or now >= due)
        if not (features or self._held or is_due):
            return []
        told, self._features = self._features, self._features + features
        connections = Connections(list(self._frames), self._features, self._reference)
        is_setting_off = self._moved < _SETTING_OFF_SECONDS
        found = [
            self.observer.feature(
                track, at_start=is_setting_off and meaning_of(track.label) == MANHOLE
            )
            for track in connections.tracks
            if _holds_any(track, features) and not _holds_any(track, told)
        ]
        # Only the turn back to the pipe shows for sure what was seen inside a connection.
        if connections.is_visiting and now is not None:
            return found
        held, self._held = self._held, []
        found += map(self._defect, filter(None, map(connections.in_this_pipe, held)))
        return found + (self._unusual(connections, now) if is_due else [])

    def _defect(self, track: Track) -> Observation:
        found = self.observer.defect(track)
        if self._reference and self._reference.looks_ordinary(track):
            return found.model_copy(update={"group": self._groups.add(found).id})
        return found

    def _unusual(self, connections: Connections, now: float | None) -> list[Observation]:
        self._unusual_is_due = None
        if not self._reference:
            return []
        oldest = self._frames[0].time
        found = []
        for track in find_unusual(self._reference, self._defects, connections):
            if now is not None and now < track.start_time + _NAMING_SECONDS:
                self._unusual_is_due = track.start_time + _NAMING_SECONDS
                break
            # What the models found before `oldest` is forgotten, and so would not account for it.
            if track.start_time > max(self._unusual_until, oldest):
                found.append(self.observer.unusual(track))
            self._unusual_until = max(self._unusual_until, track.end_time)
        return found

    def _forget(self, before: float) -> None:
        while self._frames[0].time < before:
            self._frames.popleft()
        self._defects = [track for track in self._defects if track.end_time >= before]
        self._features = [track for track in self._features if track.end_time >= before]
        self._trackers.defects.forget_the_past()
        self._trackers.features.forget_the_past()


def _holds_any(merged: Track, parts: list[Track]) -> bool:
    return any(seen is part.sightings[-1] for part in parts for seen in merged.sightings)
