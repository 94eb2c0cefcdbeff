"""Takes a picture back out of the black that turning or padding it left around it."""

import cv2
import numpy as np

from sewerlens.core.decoding import Array, Size

BLACK = 6

_FULL, _LEAST = 0.985, 0.3
_SAME_DEGREES = 3
# How far, in pixels, the outermost lit ones lie beyond where the picture's first ones would.
_RIM = 0.6


def straighten(grey: Array, size: Size) -> Array | None:
    """The picture alone and level, as large as `grey`, or None if it has no black around it.

    Args:
        grey: An image of `size`, stretched to a square.
    """
    side = len(grey)
    lit = cv2.findNonZero(cv2.medianBlur((grey > 2 * BLACK).astype(np.uint8), 3))
    if (
        lit is None
        or not _LEAST < cv2.contourArea(hull := cv2.convexHull(lit)) / (side - 1) ** 2 < _FULL
    ):
        return None
    # Angles are right only in the image's own shape.
    shape = np.array(size) / max(size)
    points = hull[:, 0] * shape
    edges = np.roll(points, -1, axis=0) - points
    middles = (np.roll(hull, -1, axis=0) + hull)[:, 0] / 2
    inside = ((middles > 0) & (middles < side - 1)).all(axis=1)
    # Four times the angle makes the four sides of a rectangle agree.
    turns = np.exp(4j * np.arctan2(edges[:, 1], edges[:, 0]))
    lengths = np.hypot(*edges.T) * inside
    agree = np.abs(np.angle(turns[:, None] / turns)) < 4 * np.radians(_SAME_DEGREES)
    angle = np.angle((agree * lengths)[(agree @ lengths).argmax()] @ turns) / 4

    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    along = points @ axes.T
    low, high = along.min(axis=0) + _RIM * shape, along.max(axis=0) - _RIM * shape
    to_source = axes.T @ np.column_stack((np.diag((high - low) / (side - 1)), low)) / shape[:, None]
    # The picture's rim is mixed with black, and would pass for detail.
    inner = cv2.erode(
        cv2.fillConvexPoly(np.zeros_like(grey), hull, (255,)), np.ones((3, 3), np.uint8)
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    level, seen = (
        cv2.warpAffine(one, to_source, (side, side), flags=flags) for one in (grey, inner)
    )
    return level * (seen == 255)
