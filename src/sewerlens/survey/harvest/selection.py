"""Chooses one run's pictures, and works out what each of them shows."""

from sewerlens.survey.harvest.examples import Example
from sewerlens.survey.harvest.logged import labels_for, logged_pictures, spread
from sewerlens.survey.harvest.reviewed import confirmed_pictures, ticked_pictures
from sewerlens.survey.harvest.route import Extent, Route
from sewerlens.survey.records import (
    Box,
    LoggedEntry,
    OperatorLog,
    Run,
    Survey,
    picture_key,
    picture_time,
)
from sewerlens.survey.review.decisions import Review
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.tracking.reference import Reference

# A run gives as many sound pictures as others, and at least this many.
_FEWEST_SOUND = 8


class RunSelection:
    """One run's examples. `frames` are the survey's scanned frames, if its scan was kept.

    In a pipe that `is_held_back`, the model draws no box and chooses no sound picture: a new
    model would otherwise be judged by the old one's habits.
    """

    def __init__(
        self, survey: Survey, run: Run, frames: list[ScannedFrame], *, is_held_back: bool
    ) -> None:
        log = survey.operator_log or OperatorLog()
        self._survey, self._route = survey, Route(survey, run, frames)
        self._is_coded = run.number in log.runs and not self._route.is_stills
        self._entries = [entry for entry in log.entries_in(run.number) if entry.kind != "remark"]
        self._unread = [
            LoggedEntry(origin="caption", time=caption.time, end_time=caption.end_time)
            for caption in log.unread_in(run.number)
        ]
        self._observations = survey.observations_in(run)
        self._reference = Reference.of(self._route.frames)
        self._is_held_back = is_held_back
        self._detections = _detections_by_key(self._route.frames)
        self._things = self._known_things()

    def examples(self, reviews: list[Review]) -> list[Example]:
        """The surest first, and each picture once."""
        keys = set(self._route.keys)
        ticked = {found.key: found for found in ticked_pictures(self._survey, reviews)}
        labelled = {found.key: found for found in confirmed_pictures(self._survey)}
        for entry in self._entries:
            for key in logged_pictures(entry, self._route):
                example = labelled.setdefault(key, Example(key, "logged"))
                self._add_entry(example, labels_for(entry, self._survey))
        for example in labelled.values():
            example.doubts = self._in_view(example.key) if self._is_trusted(example) else None
        chosen: dict[str, Example] = {}
        for example in (*ticked.values(), *labelled.values(), *self._rejected()):
            if example.key in keys:
                chosen.setdefault(example.key, example)
        sound = self._sound(set(chosen), max(_FEWEST_SOUND, len(chosen)))
        return [*chosen.values(), *(Example(key, "sound") for key in sound)]

    def _known_things(self) -> list[tuple[Extent, tuple[str, ...]]]:
        """Where each lies that a picture must not be called free of, with its labels or none."""
        # The operator's silence outweighs the model, as long as the pipe can be seen to be plain.
        overrules_model = self._is_coded and self._reference
        observed = [
            (self._route.extent_of(found), (found.label,))
            for found in self._observations
            if found.review != "rejected"
            and not (overrules_model and found.review is None and found.kind == "defect")
        ]
        logged = [(self._route.extent_of(e), labels_for(e, self._survey)) for e in self._entries]
        unread = [(self._route.extent_of(caption), ()) for caption in self._unread]
        return observed + logged + unread

    def _is_trusted(self, example: Example) -> bool:
        """Whether someone went through its pipe, or named it, for every kind of defect."""
        return self._is_coded or any(entry.frame == example.key for entry in self._entries)

    def _in_view(self, key: str) -> frozenset[str] | None:
        """The labels of all that may be in the picture; None if something there has none."""
        near = [labels for extent, labels in self._things if self._route.may_show(key, extent)]
        return frozenset(label for labels in near for label in labels) if all(near) else None

    def _add_entry(self, example: Example, labels: tuple[str, ...]) -> None:
        if not set(labels).isdisjoint(example.labels):
            return
        if boxes := self._agreeing_boxes(example.key, labels):
            example.boxes += boxes
        else:
            example.tags.append(labels)

    def _agreeing_boxes(self, key: str, labels: tuple[str, ...]) -> list[tuple[str, Box]]:
        overruled = (
            found for found in self._observations if found.review not in (None, "accepted")
        )
        if any(key in found.boxes for found in overruled):
            return []
        agreeing = [found for found in self._found_in(key) if found.label in labels]
        # The operator vouches for one, and there is no telling which.
        return [(found.label, found.box) for found in agreeing if len(agreeing) == 1]

    def _found_in(self, key: str) -> list[Detection]:
        thresholds = {model.model_id: model.min_score for model in self._survey.models}
        seen = [] if self._is_held_back else self._detections.get(key, [])
        return [found for found in seen if found.score >= thresholds.get(found.model_id, 1)]

    def _rejected(self) -> list[Example]:
        """A rejected defect may be another one. A rejected unusual place was looked at for any."""
        return [
            Example(found.frame, "rejected")
            for found in self._observations
            if found.review == "rejected"
            and found.frame
            and self._in_view(found.frame) == frozenset()
            and (found.kind == "unusual" or not self._looks_unusual(found.frame))
        ]

    def _sound(self, taken: set[str], most: int) -> list[str]:
        """Up to half are the model's false alarms, from which there is most to learn."""
        if not self._is_coded:
            return []
        plain = [
            key
            for key in self._route.keys
            if key not in taken
            and self._in_view(key) == frozenset()
            and not self._looks_unusual(key)
        ]
        alarms = spread([key for key in plain if self._found_in(key)], most // 2)
        return alarms + spread([key for key in plain if key not in alarms], most - len(alarms))

    def _looks_unusual(self, key: str) -> bool:
        return self._reference is not None and self._reference.stands_out(picture_time(key))


def _detections_by_key(frames: list[ScannedFrame]) -> dict[str, list[Detection]]:
    """Operators stop to log, and a picture that stands still is inspected only now and then."""
    detections: dict[str, list[Detection]] = {}
    seen: list[Detection] = []
    for frame in frames:
        seen = seen if frame.skipped == "still" else frame.seen
        detections[picture_key(frame.time)] = seen
    return detections
