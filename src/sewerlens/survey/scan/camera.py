"""What a frame's thumbnail tells of the camera: whether it moves, and where the pipe leads."""

import cv2
import numpy as np

from sewerlens.core.decoding import Pixels, Size
from sewerlens.survey.scan.frames import Point

# A ticking clock or a drip changes fewer of a thumbnail's pixels than this.
_MOVING_SHARE = 0.01
_CHANGED_LEVELS = 4
_MARKED_LEVELS = 20
_SAME_SCENE_CORRELATION = 0.8

_BORDER = 7
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
_RAY_ROWS, _RAY_COLUMNS = (
    (side(_ANGLES) * np.arange(2, 26)).round().astype(int) for side in (np.sin, np.cos)
)
_MIN_RISE = 12
_MIN_RISE_SHARE = 0.3


class Motion:
    """Compares each thumbnail with the last one that moved, so that a slow drift adds up."""

    def __init__(self) -> None:
        self.last: Pixels | None = None

    def has_moved(self, small: Pixels, *, always: bool = False) -> bool:
        """Whether it differs by more than noise and overlays do."""
        moved = always or self.last is None or has_changed(self.last, small, _MOVING_SHARE)
        if moved:
            self.last = small
        return moved


def has_changed(before: Pixels, now: Pixels, share: float) -> bool:
    """Whether more than that share of two thumbnails differs by more than noise."""
    return bool(np.count_nonzero(cv2.absdiff(before, now) > _CHANGED_LEVELS) > share * now.size)


def stands_out(before: Pixels, between: Pixels, after: Pixels) -> bool:
    """Whether a thumbnail shows something that has gone again by the next."""
    own, lasting = (
        np.count_nonzero(cv2.absdiff(before, later) > _MARKED_LEVELS) for later in (between, after)
    )
    return bool(own > 1.5 * lasting + _MOVING_SHARE / 2 * between.size)


def is_same_scene(before: Pixels, now: Pixels) -> bool:
    """Whether two thumbnails could be neighbouring frames of one video."""
    return bool(
        cv2.matchTemplate(before, now, cv2.TM_CCOEFF_NORMED).item() > _SAME_SCENE_CORRELATION
    )


def find_centre(small: Pixels, size: Size) -> Point | None:
    """The far end of the pipe, in pixels of the frame of `size`; None if it is not in view.

    It is a dark patch with lit wall on every side, which a shadow or a dark corner is not.
    """
    smooth = cv2.GaussianBlur(cv2.medianBlur(small, 3).astype(np.float32), (0, 0), 1.2)
    height, width = smooth.shape
    # Captions on black bars are dark too, but lie near the edges.
    rows, columns = np.indices(smooth.shape)
    off_centre = np.hypot(rows / height - 0.5, columns / width - 0.5)
    darkness = smooth + off_centre * 0.6 * float(np.median(smooth))
    inner = darkness[_BORDER:-_BORDER, _BORDER:-_BORDER]
    row, column = np.add(np.unravel_index(inner.argmin(), inner.shape), _BORDER)

    rays = smooth[(row + _RAY_ROWS).clip(0, height - 1), (column + _RAY_COLUMNS).clip(0, width - 1)]
    walls = np.sort(rays.max(axis=1))
    floor = float(smooth[row, column])
    # One dark direction is allowed, for the water on the invert.
    if walls[1] - floor < max(_MIN_RISE, _MIN_RISE_SHARE * walls[len(walls) // 2]):
        return None
    depth = np.maximum(floor + 0.35 * (walls[1] - floor) - smooth, 0)
    _, patches = cv2.connectedComponents((depth > 0).astype(np.uint8))
    weights = depth * (patches == patches[row, column])
    x, y = (float(np.average(axis, weights=weights)) + 0.5 for axis in (columns, rows))
    return x * size[0] / width, y * size[1] / height
