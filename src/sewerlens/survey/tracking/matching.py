"""Whether a box could be an earlier one, seen from another place or with the camera turned.

Moving along a pipe zooms the picture about the pipe's centre, and panning shifts that centre.
"""

import math

import numpy as np

from sewerlens.core.boxes import iou
from sewerlens.survey.tracking.tracks import Sighting, Track

# The geometry of a camera in a pipe, which no user's choice changes.
_LOG_ZOOMS = np.linspace(-1.4, 1.4, 29)
_LOG_ZOOM_NOISE = 0.35
_FASTEST_LOG_SHRINK = 0.55
_LEAST_SHRUNK = 0.6
_NEAREST_VISIBLE_METRES = 0.12
_BACKING_RADII = 0.1
_LEVEL_METRES = 0.15
_PASSED_METRES = 0.5
_PAN_METRES = 0.3
_PAN_SHIFT = 0.12  # Of the picture's width.


def zoom_affinity(track: Track, earlier: Sighting, now: Sighting) -> float:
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
    elif (now.sample.advance or 0) < -_BACKING_RADII and (earlier.sample.advance or 0) < 0:
        # Going backwards, the next defect along comes into view large.
        zooms = zooms[zooms <= _LOG_ZOOM_NOISE]
    else:
        # A box that is suddenly far smaller is the next defect along, not this one receding.
        zooms = zooms[zooms >= -_FASTEST_LOG_SHRINK]
    about, limits = np.tile(earlier.centre, 2), np.tile(now.sample.size, 2)
    spread = (np.array(earlier.seen.box) - about) * np.exp(zooms)[:, None]
    # The centre's estimate jitters, so the box is tried both with and without its shift.
    landed = (np.stack((about, np.tile(now.centre, 2)))[:, None] + spread).clip(0, limits)
    return float((iou(landed, now.seen.box) - cost * np.abs(zooms - expected)).max())


def may_have_panned(track: Track, earlier: Sighting, now: Sighting) -> bool:
    """Turned to look at a defect, the camera sees a box that no zoom would give."""
    before, travel = earlier.sample.travel, now.sample.travel
    if before is not None and travel is not None:
        is_level = track.abreast is not None and abs(travel - track.abreast) < _LEVEL_METRES
        if abs(travel - before) > _PAN_METRES and not is_level:
            return False
    if earlier.sample.centre is None or now.sample.centre is None:
        return True
    return math.dist(earlier.centre, now.centre) > _PAN_SHIFT * now.sample.size[0]
