"""From one run's frames to its observations: defects, features, and what is only unusual."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sewerlens.core.catalogue import meaning_of
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.records import CodeTable, ModelUsed, Observation
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.tracking.connections import MANHOLE, Connections
from sewerlens.survey.tracking.observe import observe
from sewerlens.survey.tracking.ranking import Ranked, rank_and_group
from sewerlens.survey.tracking.reference import Reference
from sewerlens.survey.tracking.tracker import Tracker
from sewerlens.survey.tracking.tracks import Track
from sewerlens.survey.tracking.unusual import UNUSUAL, find_unusual
from sewerlens.survey.tracking.way_back import join_passes

_SET_OFF_METRES = 0.5
_START_NODE, _FINISH_NODE = "BCD", "BCE"
# A run keeps its most unusual stretches: this many, or one for so many views if that is more.
_UNUSUAL_ALWAYS_KEPT = 10
_VIEWS_FOR_EACH_UNUSUAL = 15


class ObservedRun(NamedTuple):
    """A track for each observation, in order of time, and whether the run had a reference."""

    tracks: list[Track]
    observations: list[Observation]
    was_compared: bool


class TrackerPair:
    """Tracks defects and features apart, so that neither hides the other under its own name."""

    def __init__(
        self, models: Sequence[ModelUsed], frame_rate: float | None, *, stills: bool = False
    ) -> None:
        self.defects = Tracker(frame_rate, stills)
        # A lateral is seen only at the last moment, and the operator turns to it at once.
        self.features = Tracker(frame_rate, stills, pans_confirm=True)
        self._is_feature = {
            (model.model_id, label)
            for model in models
            for label, kind in model.kinds.items()
            if kind == "feature"
        }

    def add(self, frame: ScannedFrame) -> tuple[list[Track], list[Track]]:
        """The defects and the features that this frame has confirmed."""
        features = [seen for seen in frame.seen if (seen.model_id, seen.label) in self._is_feature]
        defects = [seen for seen in frame.seen if seen not in features]
        return self.defects.add(frame, defects), self.features.add(frame, features)


@dataclass(frozen=True)
class Observer:
    """Sums tracks up as observations. Their ids depend on `salt`, which names the footage."""

    models: tuple[ModelUsed, ...]
    salt: str
    codes: CodeTable = field(default_factory=dict)
    odometer: Odometer = field(default_factory=Odometer)

    def defect(self, track: Track) -> Observation:
        """With its label's codes."""
        return observe(track, self.odometer, self.models, self.salt, self.codes)

    def feature(self, track: Track, *, at_start: bool) -> Observation:
        """A manhole `at_start` of its run is the start node, unless the user has a code for it."""
        found = self.defect(track)
        code = _START_NODE if at_start and found.code == _FINISH_NODE else found.code
        return found.model_copy(update={"kind": "feature", "code": code})

    def unusual(self, track: Track) -> Observation:
        """It has no score, since no model is confident of anything."""
        update = {"kind": UNUSUAL, "score": None, "model_id": self.models[0].model_id}
        return self.defect(track).model_copy(update=update)


def observe_run(
    frames: Sequence[ScannedFrame], observer: Observer, frame_rate: float | None
) -> ObservedRun:
    """`frames` are all that the run sampled, with their travel. Stills have no `frame_rate`."""
    inspected = [frame for frame in frames if not (frame.unseen or frame.skipped)]
    # With a single frame there is no telling a flicker, and hiding its defects would be worse.
    stills = not frame_rate or len(inspected) == 1
    trackers = TrackerPair(observer.models, frame_rate, stills=stills)
    for frame in inspected:
        trackers.add(frame)
    reference = Reference.of(inspected)
    connections = Connections(inspected, trackers.features.tracks, reference)
    defects = list(filter(None, map(connections.in_this_pipe, trackers.defects.tracks)))
    unusual: list[Track] = []
    if reference:
        lone_views = not frame_rate or 1 / frame_rate > trackers.defects.sparse_seconds
        unusual = find_unusual(reference, defects, connections, lone_views=lone_views)
        most = max(_UNUSUAL_ALWAYS_KEPT, math.ceil(len(reference.views) / _VIEWS_FOR_EACH_UNUSUAL))
        unusual = sorted(unusual, key=_strength, reverse=True)[:most]
    tracks = sorted(defects + connections.tracks + unusual, key=lambda track: track.start_time)
    if frame_rate and tracks:
        tracks = join_passes(tracks, frames)

    resets = _resets_before_setting_off(inspected, observer.odometer)
    for track in tracks:
        track.shown_from = max((time for time in resets if time <= track.end_time), default=0.0)

    def summed_up(track: Track) -> Ranked:
        if track in unusual:
            return Ranked(observer.unusual(track), _strength(track), False)
        if track in connections.tracks:
            at_start = meaning_of(track.label) == MANHOLE and connections.is_at_start(track)
            return Ranked(observer.feature(track, at_start=at_start), 0, False)
        looks_ordinary = bool(reference and reference.looks_ordinary(track))
        return Ranked(observer.defect(track), _strength(track), looks_ordinary)

    return ObservedRun(tracks, rank_and_group(list(map(summed_up, tracks))), bool(reference))


def _resets_before_setting_off(frames: Sequence[ScannedFrame], odometer: Odometer) -> list[float]:
    """When the operator set the counter at the start. What it showed before means nothing."""
    located = [(frame.time, frame.travel) for frame in frames if frame.travel is not None]
    set_off = (time for time, travel in located if abs(travel - located[0][1]) > _SET_OFF_METRES)
    end = next(set_off, math.inf)
    return [jump for jump in odometer.jumps if jump <= end]


def _strength(track: Track) -> float:
    return max(sighting.seen.score for sighting in track.sightings)
