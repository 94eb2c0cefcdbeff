"""Intersection over union, for whole batches of boxes."""

import torch
from torch import Tensor


def iou(first: Tensor, second: Tensor) -> Tensor:
    """Of xyxy boxes [..., 4], whose other axes broadcast."""
    corner = torch.maximum(first[..., :2], second[..., :2])
    overlap = _area((torch.minimum(first[..., 2:], second[..., 2:]) - corner).clamp(min=0))
    areas = _area(first[..., 2:] - first[..., :2]) + _area(second[..., 2:] - second[..., :2])
    return overlap / (areas - overlap + 1e-9)


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]
