"""How far boxes overlap. Training has its own, in `networks`, since a loss needs gradients."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def iou(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union of [..., 4] corner boxes, which are broadcast against each other."""
    left, right = np.asarray(first, np.float64), np.asarray(second, np.float64)
    sides = np.minimum(left[..., 2:], right[..., 2:]) - np.maximum(left[..., :2], right[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    union = _area(left) + _area(right) - shared
    return shared / np.maximum(union, 1e-9)


def _area(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    return (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)
