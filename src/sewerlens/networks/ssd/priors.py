"""SSD300's prior boxes, the coding of boxes against them, and their matching to true boxes."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from sewerlens.networks.detector import Targets
from sewerlens.networks.overlap import iou

CANVAS = 300
_CELLS = (38, 19, 10, 5, 3, 1)
_STEPS = (8, 16, 32, 64, 100, 300)
_SIZES = (30, 60, 111, 162, 213, 264, 315)
_CENTRE_VARIANCE, _SIZE_VARIANCE = 0.1, 0.2
_MATCHING_IOU = 0.5
# Far larger than the canvas, and small enough that a box's area stays finite.
_MAX_LOG_SIZE = 20.0


def make_priors(per_cell: Sequence[int]) -> Tensor:
    """[N, 4] centres and sizes in canvas pixels, with 4 or 6 boxes in each level's cells."""
    priors = []
    for level, (cells, step, count) in enumerate(zip(_CELLS, _STEPS, per_cell, strict=True)):
        size, between = _SIZES[level], math.sqrt(_SIZES[level] * _SIZES[level + 1])
        shapes = [(between, between)]
        shapes += [(size * ratio**0.5, size / ratio**0.5) for ratio in (1, 2, 1 / 2, 3, 1 / 3)]
        priors += [
            ((column + 0.5) * step, (row + 0.5) * step, min(width, CANVAS), min(height, CANVAS))
            for row, column in itertools.product(range(cells), repeat=2)
            for width, height in shapes[:count]
        ]
    return torch.tensor(priors)


def encode(xyxy: Tensor, priors: Tensor) -> Tensor:
    """Boxes [..., N, 4] as offsets from their priors."""
    centres, sizes = (xyxy[..., :2] + xyxy[..., 2:]) / 2, xyxy[..., 2:] - xyxy[..., :2]
    shifts = (centres - priors[:, :2]) / (priors[:, 2:] * _CENTRE_VARIANCE)
    return torch.cat((shifts, (sizes / priors[:, 2:] + 1e-8).log() / _SIZE_VARIANCE), dim=-1)


def decode(offsets: Tensor, priors: Tensor) -> Tensor:
    """The inverse of `encode`."""
    centres = offsets[..., :2] * _CENTRE_VARIANCE * priors[:, 2:] + priors[:, :2]
    halves = (offsets[..., 2:] * _SIZE_VARIANCE).clamp(max=_MAX_LOG_SIZE).exp() * priors[:, 2:] / 2
    return torch.cat((centres - halves, centres + halves), dim=-1)


@torch.no_grad()
def match(priors: Tensor, targets: Targets) -> Targets:
    """Each prior's true box, with class -1 for the background.

    A prior answers for the box that it overlaps most, from an IoU of 0.5. Every box also gets its
    best prior, however poor.
    """
    real = (targets.class_ids >= 0)[..., None]
    ious = iou(targets.xyxy[:, :, None], decode(torch.zeros_like(priors), priors)) * real
    best_prior = torch.zeros_like(ious).scatter_(2, ious.argmax(dim=2, keepdim=True), real.float())
    overlap, truths = (ious + best_prior).max(dim=1)
    matched = targets.take(truths)
    return Targets(matched.xyxy, matched.class_ids.masked_fill(overlap < _MATCHING_IOU, -1))
