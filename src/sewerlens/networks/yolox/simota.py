"""SimOTA: which cells answer for which true box."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou

from sewerlens.networks.detector import Target

_CENTRE_RADIUS = 1.5
_IOU_COST_WEIGHT = 3.0
_OFF_CENTRE_COST = 1e6
_MOST_CELLS = 10


class Assignment(NamedTuple):
    """The positive `cells`, the index of the true box that each answers for, and their IoU."""

    cells: Tensor
    truths: Tensor
    ious: Tensor


@torch.no_grad()
def assign(
    xyxy: Tensor, scores: Tensor, corners: Tensor, strides: Tensor, target: Target
) -> Assignment:
    """Give each true box its k cheapest nearby cells, where k is the sum of its best IoUs.

    Args:
        xyxy: [N, 4] one image's predicted boxes.
        scores: [N, classes] objectness times class probability.
        corners: [N, 2] each cell's column and row.
        strides: [N, 1] canvas pixels a cell.
        target: The image's truth.
    """
    centres = (target.xyxy[:, None, :2] + target.xyxy[:, None, 2:]) / 2
    near = ((centres - (corners + 0.5) * strides).abs() < _CENTRE_RADIUS * strides).all(dim=2)
    cells = near.any(dim=0).nonzero().squeeze(1)
    if len(cells) == 0:
        return Assignment(cells, cells, xyxy.new_zeros(0))

    ious = box_iou(target.xyxy, xyxy[cells])
    wanted = functional.one_hot(target.class_ids, scores.shape[1]).float()
    predicted, wanted = torch.broadcast_tensors(scores[cells].sqrt()[None], wanted[:, None])
    cost = (
        functional.binary_cross_entropy(predicted, wanted, reduction="none").sum(dim=2)
        - _IOU_COST_WEIGHT * (ious + 1e-8).log()
        + _OFF_CENTRE_COST * ~near[:, cells]
    )

    most = min(_MOST_CELLS, len(cells))
    quota = ious.topk(most, dim=1).values.sum(dim=1, keepdim=True).int().clamp(min=1)
    within_quota = torch.arange(most, device=quota.device) < quota
    cheapest = cost.topk(most, dim=1, largest=False).indices
    claims = torch.zeros_like(cost, dtype=torch.bool).scatter_(1, cheapest, within_quota)

    claimed = claims.any(dim=0).nonzero().squeeze(1)
    contested = claims.sum(dim=0) > 1
    truths = torch.where(contested, cost.argmin(dim=0), claims.int().argmax(dim=0))[claimed]
    return Assignment(cells[claimed], truths, ious[truths, claimed])
