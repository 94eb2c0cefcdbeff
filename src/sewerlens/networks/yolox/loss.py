"""YOLOX's training loss, against labels or against another network's output."""

import torch
from torch import Tensor
from torch.nn import functional

from sewerlens.networks.detector import Targets
from sewerlens.networks.overlap import iou
from sewerlens.networks.yolox.head import Cells
from sewerlens.networks.yolox.simota import assign

_IOU_WEIGHT = 5.0


def yolox_loss(
    cells: Cells, targets: Targets, *, with_l1: bool, chooser: Cells | None = None
) -> Tensor:
    """IoU, objectness and class terms, and optionally L1 on the offsets, per positive cell.

    The positive cells are chosen by the predictions of `chooser`, or else by the network's own.
    """
    positive, truths = assign(chooser or cells, targets)
    truth = targets.take(truths)
    ious = iou(cells.xyxy(), truth.xyxy)
    class_ids = torch.arange(cells.classes.shape[2], device=ious.device)
    classes = (truth.class_ids[..., None] == class_ids) * ious.detach()[..., None]
    per_positive = _IOU_WEIGHT * (1 - ious**2) + _cross_entropy(cells.classes, classes)
    if with_l1:
        per_positive = per_positive + (cells.offsets - _encode(truth.xyxy, cells)).abs().sum(dim=2)
    objectness = _cross_entropy(cells.objectness, positive[..., None].float())
    return (objectness + per_positive * positive).sum() / positive.sum().clamp(min=1)


def imitation_loss(cells: Cells, teacher: Cells) -> Tensor:
    """The same terms with a teacher's output as the truth; a cell counts by its objectness."""
    weight = teacher.objectness.sigmoid()
    per_positive = _IOU_WEIGHT * (1 - iou(cells.xyxy(), teacher.xyxy()) ** 2)
    per_positive = per_positive + _cross_entropy(cells.classes, teacher.classes.sigmoid())
    objectness = _cross_entropy(cells.objectness, weight)
    return (objectness + per_positive * weight[..., 0]).sum() / weight.sum().clamp(min=1)


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(dim=2)


def _encode(xyxy: Tensor, cells: Cells) -> Tensor:
    centres, sizes = (xyxy[..., :2] + xyxy[..., 2:]) / 2, xyxy[..., 2:] - xyxy[..., :2]
    offsets = centres / cells.strides - cells.corners
    return torch.cat((offsets, (sizes / cells.strides + 1e-8).log()), dim=2)
