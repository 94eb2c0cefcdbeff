"""How much boxes overlap. A box is x1, y1, x2, y2, along the last axis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_NO_AREA = 1e-9


def area(boxes: ArrayLike) -> NDArray[Any]:
    """Of each box."""
    corners = np.asarray(boxes)
    return (corners[..., 2] - corners[..., 0]) * (corners[..., 3] - corners[..., 1])


def intersection(first: ArrayLike, second: ArrayLike) -> NDArray[Any]:
    """The area that two boxes share. Their other axes are broadcast."""
    first, second = np.asarray(first), np.asarray(second)
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(
        first[..., :2], second[..., :2]
    )
    sides = np.maximum(sides, 0)
    return sides[..., 0] * sides[..., 1]


def iou(first: ArrayLike, second: ArrayLike) -> NDArray[Any]:
    """Intersection over union."""
    shared = intersection(first, second)
    return shared / np.maximum(area(first) + area(second) - shared, _NO_AREA)


def share_within(inner: ArrayLike, outer: ArrayLike) -> NDArray[Any]:
    """How much of `inner` lies in `outer`, from 0 to 1."""
    return intersection(inner, outer) / np.maximum(area(inner), _NO_AREA)
