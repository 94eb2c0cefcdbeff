"""YOLOX's training loss."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_area

from sewerlens.networks.detector import Target
from sewerlens.networks.yolox.head import Cells
from sewerlens.networks.yolox.simota import assign

_IOU_WEIGHT = 5.0


def yolox_loss(cells: Cells, targets: Sequence[Target], *, with_l1: bool) -> Tensor:
    """IoU, objectness and class terms, and optionally L1 on the offsets, per positive cell."""
    xyxy, scores = cells.xyxy(), cells.scores().detach()
    if not torch.isfinite(scores).all():
        return scores.sum()
    matches = [
        assign(xyxy[image], scores[image], cells.corners, cells.strides, target)
        for image, target in enumerate(targets)
    ]
    pairs = list(zip(targets, matches, strict=True))
    images = torch.cat([torch.full_like(match.cells, image) for image, match in enumerate(matches)])
    positives = torch.cat([match.cells for match in matches])
    ious = torch.cat([match.ious for match in matches])
    true_xyxy = torch.cat([target.xyxy[match.truths] for target, match in pairs])
    true_classes = torch.cat([target.class_ids[match.truths] for target, match in pairs])

    is_object = torch.zeros_like(cells.objectness)
    is_object[images, positives] = 1
    class_targets = functional.one_hot(true_classes, scores.shape[2]) * ious[:, None]
    total = (
        _IOU_WEIGHT * (1 - _paired_iou(xyxy[images, positives], true_xyxy) ** 2).sum()
        + _cross_entropy(cells.objectness, is_object)
        + _cross_entropy(cells.classes[images, positives], class_targets)
    )
    if with_l1:
        true_offsets = _encode(true_xyxy, cells.corners[positives], cells.strides[positives])
        total = total + (cells.offsets[images, positives] - true_offsets).abs().sum()
    return total / max(len(positives), 1)


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")


def _paired_iou(first: Tensor, second: Tensor) -> Tensor:
    sides = torch.minimum(first[:, 2:], second[:, 2:]) - torch.maximum(first[:, :2], second[:, :2])
    overlap = sides.clamp(min=0).prod(dim=1)
    return overlap / (box_area(first) + box_area(second) - overlap + 1e-16)


def _encode(xyxy: Tensor, corners: Tensor, strides: Tensor) -> Tensor:
    centres, sizes = (xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]
    return torch.cat((centres / strides - corners, (sizes / strides + 1e-8).log()), dim=1)
