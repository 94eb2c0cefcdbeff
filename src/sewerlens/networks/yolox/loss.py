"""YOLOX's training loss, against labels or against another network's output."""

import torch
from torch import Tensor
from torch.nn import functional

from sewerlens.networks.detector import LossSettings, Targets
from sewerlens.networks.overlap import iou
from sewerlens.networks.yolox.head import Cells
from sewerlens.networks.yolox.simota import assign

_IOU_WEIGHT = 5.0
_LEAST_CHANCE = 1e-6


def yolox_loss(
    cells: Cells, targets: Targets, settings: LossSettings, chooser: Cells | None = None
) -> Tensor:
    """IoU, objectness and class terms, and L1 on the offsets when finishing, per positive cell.

    The positive cells are chosen by the predictions of `chooser`, or else by the network's own.
    """
    positive, truths = assign(chooser or cells, targets)
    truth = targets.take(truths)
    ious = iou(cells.xyxy(), truth.xyxy)
    class_ids = torch.arange(cells.classes.shape[2], device=ious.device)
    named = truth.class_ids[..., None] == class_ids
    unknown = settings.unknown_at(cells.centres(), cells.classes)
    classes = _cross_entropy(cells.classes, named * ious.detach()[..., None], named | ~unknown)
    per_positive = _IOU_WEIGHT * (1 - ious**2) + classes
    if settings.finishing:
        per_positive = per_positive + (cells.offsets - _encode(truth.xyxy, cells)).abs().sum(dim=2)
    objectness = _cross_entropy(cells.objectness, positive[..., None].float())
    # Where an object of an unknown class may be, only the known classes' scores must be low.
    unscored = -(_LEAST_CHANCE + 1 - cells.scores()).log() * ~unknown
    objectness = torch.where(unknown.any(dim=2) & ~positive, unscored.sum(dim=2), objectness)
    total = (objectness + per_positive * positive).sum() / positive.sum().clamp(min=1)
    if settings.frame_weight:
        total = total + settings.frame_weight * _frame_loss(
            cells, named & positive[..., None], unknown
        )
    return total


def imitation_loss(cells: Cells, teacher: Cells) -> Tensor:
    """The same terms with a teacher's output as the truth; a cell counts by its objectness."""
    weight = teacher.objectness.sigmoid()
    per_positive = _IOU_WEIGHT * (1 - iou(cells.xyxy(), teacher.xyxy()) ** 2)
    per_positive = per_positive + _cross_entropy(cells.classes, teacher.classes.sigmoid())
    objectness = _cross_entropy(cells.objectness, weight)
    return (objectness + per_positive * weight[..., 0]).sum() / weight.sum().clamp(min=1)


def _frame_loss(cells: Cells, answering: Tensor, unknown: Tensor) -> Tensor:
    """Each class's best score in a picture against whether it is there, as frames are judged.

    `answering` and `unknown` are [B, N, classes]; the first marks the cells of true boxes.
    """
    present = answering.any(dim=1)
    counted = torch.where(present[:, None], answering, ~unknown)
    best = (cells.scores() * counted).amax(dim=1)
    return -(_LEAST_CHANCE + torch.where(present, best, 1 - best)).log().sum(dim=1).mean()


def _cross_entropy(logits: Tensor, targets: Tensor, counted: Tensor | bool = True) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (losses * counted).sum(dim=2)


def _encode(xyxy: Tensor, cells: Cells) -> Tensor:
    centres, sizes = (xyxy[..., :2] + xyxy[..., 2:]) / 2, xyxy[..., 2:] - xyxy[..., :2]
    offsets = centres / cells.strides - cells.corners
    return torch.cat((offsets, (sizes / cells.strides + 1e-8).log()), dim=2)
