"""Where a defect lies around the pipe, in hours as seen from an upright camera."""

import math
from collections.abc import Sequence

import numpy as np

from sewerlens.survey.tracking.tracks import Sighting

_OUTLINE = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_RING_WITHIN = 0.35
_POINT_HOURS = 2.0
_WIDEST_ARC_HOURS = 5


def clock_position(sightings: Sequence[Sighting]) -> tuple[int | None, int | None]:
    """From and to, clockwise. A small defect has no `to`, and a whole ring is 12 to 12.

    Both are None if the camera never had the pipe's centre in view with the defect, or had
    rolled by an unknown amount.
    """
    centred = [sighting for sighting in sightings if sighting.sample.centre]
    # A box that is cut off by the picture's edge has lost its middle, and a panned view is skewed.
    ahead = [sighting for sighting in centred if _is_ahead(sighting)] or centred
    usable = [sighting for sighting in ahead if not sighting.is_clipped] or ahead
    if not usable:
        return None, None
    middles, spans = np.array([_arc(sighting) for sighting in usable]).T
    weights = [sighting.seen.score * sighting.breadth for sighting in usable]
    rolls = [sighting.sample.roll for sighting in usable]
    middles -= np.radians([roll or 0 for roll in rolls])
    middle = float(np.angle(np.average(np.exp(1j * middles), weights=weights))) * 6 / math.pi
    span = float(np.median(spans)) * 6 / math.pi
    if span > 9:
        return 12, 12
    if None in rolls:
        return None, None
    if span < _POINT_HOURS:
        return _hour(middle), None
    return _hour(middle - span / 2), _hour(middle + span / 2)


def middle_hour(start: int | None, end: int | None) -> float | None:
    """Of a clock position; None if it spans most of the ring, or is not known."""
    if start is None or end is None:
        return start
    span = (end - start) % 12 or 12
    return start + span / 2 if span <= _WIDEST_ARC_HOURS else None


def hours_apart(first: float, second: float) -> float:
    """The shorter way round."""
    return abs((first - second + 6) % 12 - 6)


def _is_ahead(sighting: Sighting) -> bool:
    width, height = sighting.sample.size
    return math.dist(sighting.centre, (width / 2, height / 2)) < 0.15 * width


def _arc(sighting: Sighting) -> tuple[float, float]:
    """The middle and width, in radians, of the arc that the ellipse within the box covers."""
    x1, y1, x2, y2 = sighting.seen.box
    right, down = (x1 + x2) / 2 - sighting.centre[0], (y1 + y2) / 2 - sighting.centre[1]
    half_width, half_height = (x2 - x1) / 2, (y2 - y1) / 2
    middle = math.atan2(right, -down)
    centre_within = math.hypot(right / half_width, down / half_height)
    if centre_within < 1:
        return middle, 2 * math.pi if centre_within < _RING_WITHIN else math.pi
    angles = np.arctan2(
        right + half_width * np.cos(_OUTLINE), -down - half_height * np.sin(_OUTLINE)
    )
    offsets = (angles - middle + math.pi) % (2 * math.pi) - math.pi
    return middle + float(offsets.max() + offsets.min()) / 2, float(np.ptp(offsets))


def _hour(hours: float) -> int:
    return round(hours) % 12 or 12
