"""Stretches that differ from the rest of their run, and that no detection accounts for."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from sewerlens.core.boxes import area, intersection
from sewerlens.core.decoding import Array
from sewerlens.survey.records import Box
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.tracking.connections import Connections
from sewerlens.survey.tracking.reference import Reference, higher_neighbours
from sewerlens.survey.tracking.tracks import Sighting, Track

UNUSUAL = "unusual"

# As a camera turns about a defect, so many plain views may come between two that show it.
_LONGEST_DIP_VIEWS = 2
_SAME_PLACE_METRES = 0.5
# A box holds the cells that are this far from the ordinary level towards the highest.
_BOX_LEVEL = 0.4
_ACCOUNTED_SHARE = 0.3
# With no second view to bear it out, one must be this many times as far above the ordinary.
_LONE_VIEW_MARGIN = 1.3


def find_unusual(
    reference: Reference,
    defects: Sequence[Track],
    connections: Connections,
    *,
    lone_views: bool = False,
) -> list[Track]:
    """Tracks of the label `unusual`, in order of time. Their scores are in spreads.

    Args:
        reference: The run's.
        defects: A stretch in which one of these is boxed is left out.
        connections: So is one with a feature, and all that was seen inside one.
        lone_views: Whether frames are so far apart that a defect may show in only one.
    """
    views = reference.views
    heights = np.where([view.time in connections.inside for view in views], 0, reference.heights)
    is_raised = heights > reference.support
    is_peak = (heights > reference.peak) & (higher_neighbours(heights) > reference.support)
    if lone_views:
        is_peak |= heights > _LONE_VIEW_MARGIN * reference.peak
    for index in np.flatnonzero(is_peak).tolist():
        is_peak[index] = reference.inner_height(index) > reference.peak

    detected = [*defects, *(set(connections.tracks) - set(connections.entered))]
    boxed: dict[int, list[Box]] = defaultdict(list)
    for sighting in itertools.chain.from_iterable(track.sightings for track in detected):
        boxed[reference.view_at(sighting.sample.time)].append(sighting.seen.box)
    tracks = []
    for peaks in _joined_by_place(_stretches(is_peak, is_raised, views), views):
        steps = range(-_LONGEST_DIP_VIEWS, _LONGEST_DIP_VIEWS + 1)
        near = {index + step for index in peaks for step in steps if not views[index].cut}
        boxes = {
            index: _box(views[index], reference.levels[index])
            for index in near.union(peaks)
            if 0 <= index < len(views) and is_raised[index]
        }
        if not any(_accounts_for(boxed[index], box) for index, box in boxes.items()):
            found = (Detection(UNUSUAL, float(heights[index]), boxes[index]) for index in peaks)
            tracks.append(Track.of(map(Sighting, (views[index] for index in peaks), found)))
    return tracks


def _stretches(is_peak: Array, is_raised: Array, views: Sequence[ScannedFrame]) -> list[list[int]]:
    """Peaks that follow each other closely, or within one look round the wall."""

    def continues(last: int, index: int) -> bool:
        if any(view.cut for view in views[last + 1 : index + 1]):
            return False
        between = range(last + 1, index)
        return (
            sum(bool(views[at].centre) or not is_raised[at] for at in between) <= _LONGEST_DIP_VIEWS
        )

    stretches: list[list[int]] = []
    for index in np.flatnonzero(is_peak).tolist():
        if stretches and continues(stretches[-1][-1], index):
            stretches[-1].append(index)
        else:
            stretches.append([index])
    return stretches


def _joined_by_place(stretches: list[list[int]], views: Sequence[ScannedFrame]) -> list[list[int]]:
    """What the camera passes again, as on its way back, is the same stretch."""
    joined: list[tuple[list[int], set[int]]] = []
    for stretch in stretches:
        travels = (views[index].travel for index in stretch)
        stations = {round(2 * at / _SAME_PLACE_METRES) for at in travels if at is not None}
        near = {station + step for station in stations for step in (-1, 0, 1)}
        if earlier := next((known for known in joined if near & known[1]), None):
            earlier[0].extend(stretch)
            earlier[1].update(stations)
        else:
            joined.append((stretch, stations))
    return [stretch for stretch, _ in joined]


def _box(view: ScannedFrame, level: float) -> Box:
    """Around the patch of high cells that holds the most novelty."""
    above = np.asarray(view.novelty, np.float32) - level
    high = (above >= _BOX_LEVEL * above.max()).astype(np.uint8)
    _, patches, bounds, _ = cv2.connectedComponentsWithStats(high)
    best = np.bincount(patches.ravel(), (above * high).ravel()).argmax()
    left, top, width, height = bounds[best, :4].tolist()
    # A network's cell is centred on its top left corner, so a whole cell is added on that side.
    corners = np.array([left - 1, top - 1, left + width, top + height]).clip(0)
    x1, y1, x2, y2 = (corners / (above.shape[::-1] * 2) * (view.size * 2)).tolist()
    return x1, y1, x2, y2


def _accounts_for(detections: list[Box], box: Box) -> bool:
    """Whether one of them overlaps a good part of the box, or lies in it."""
    return any(
        intersection(found, box) > _ACCOUNTED_SHARE * min(area(found), area(box))
        for found in detections
    )
