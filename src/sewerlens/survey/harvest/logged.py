"""The pictures that show what an operator logged."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from sewerlens.core.catalogue import look_up, match_classes
from sewerlens.standards.codes import START_NODE, implied_char_1
from sewerlens.survey.harvest.route import Route
from sewerlens.survey.records import LoggedEntry, Picture, Survey, picture_key, picture_time
from sewerlens.survey.scan.frames import ScannedFrame

Item = TypeVar("Item")

# Just before its own frame, the camera is coming up to a thing and has it in view.
_APPROACH_METRES, _APPROACH_SECONDS = 0.3, 6.0
_MOST_OF_APPROACH = 2
# From near its end, the camera looks past a continuous defect.
_LAST_METRES = 0.5
_MOST_ALONG = 6


def with_logged_pictures(survey: Survey, frames: Sequence[ScannedFrame]) -> Survey:
    """A report keeps each entry's picture, but lists only those that the model's side chose."""
    sizes = {picture_key(frame.time): frame.size for frame in frames}
    listed = survey.pictures

    def picture_of(entry: LoggedEntry, key: str) -> Picture:
        nearest = min(listed, key=lambda other: abs(picture_time(other) - picture_time(key)))
        # Otherwise the log's distance may count from elsewhere than the counter.
        distance = entry.distance if entry.placed_by == "distance" else listed[nearest].distance
        size = sizes.get(key, listed[nearest].size)
        return Picture(time=entry.time, image=entry.image, distance=distance, size=size)

    entries = survey.operator_log.entries if survey.operator_log and listed else ()
    added = {entry.frame: picture_of(entry, entry.frame) for entry in entries if entry.frame}
    return survey.model_copy(update={"pictures": added | listed})


def labels_for(entry: LoggedEntry, survey: Survey) -> tuple[str, ...]:
    """The classes that it may stand for: its own, and the model's others that have its code."""
    if not entry.label:
        return ()
    codes = {label: code for model in survey.models for label, code in model.classes.items()}
    known = match_classes([entry.label], list(codes))
    own = list(codes)[known[0]] if known else entry.label
    if entry.char_1 and implied_char_1(own, entry.code) == entry.char_1:
        return (own,)
    alike = (name for name, code in codes.items() if code and code == entry.code)
    return tuple(dict.fromkeys((own, *alike)))


def logged_pictures(entry: LoggedEntry, route: Route) -> Iterator[str]:
    """Its own picture first. None for a remark, or for a feature that no class stands for."""
    is_class = entry.kind == "defect" or (entry.label and look_up(entry.label))
    # At the start node, the camera looks away from the manhole.
    if not (is_class and entry.label and entry.frame in route.keys) or entry.code == START_NODE:
        return
    own = str(entry.frame)
    yield own
    if route.is_stills:
        return
    if entry.end_time is not None and entry.end_time > picture_time(own):
        along = [key for key in route.keys if key > own and picture_time(key) <= entry.end_time]
        early = [key for key in along if abs(route.metres_between(key, along[-1])) >= _LAST_METRES]
        yield from spread(early, _MOST_ALONG)
    approach = [
        key
        for key in route.keys
        if 0 < picture_time(own) - picture_time(key) <= _APPROACH_SECONDS
        and 0 < abs(route.metres_between(key, own)) <= _APPROACH_METRES
    ]
    yield from spread(approach, _MOST_OF_APPROACH)


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """No more than `most` of them, evenly spaced."""
    count = min(most, len(items))
    return [items[int(at)] for at in (np.arange(count) + 0.5) * len(items) / max(count, 1)]
