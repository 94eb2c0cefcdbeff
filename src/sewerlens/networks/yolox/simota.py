"""SimOTA: which cells answer for which true box."""

from typing import NamedTuple

import torch
from torch import Tensor

from sewerlens.networks.detector import Targets
from sewerlens.networks.overlap import iou
from sewerlens.networks.yolox.head import Cells

_CENTRE_RADIUS = 1.5
_IOU_COST_WEIGHT = 3.0
_OFF_CENTRE_COST = 1e6
_MOST_CELLS = 10
_LOWEST_LOG = -100.0


class Assignment(NamedTuple):
    """For each of [B, N] cells, whether it is `positive`, and then the position of its true box."""

    positive: Tensor
    truths: Tensor


@torch.no_grad()
def assign(cells: Cells, targets: Targets) -> Assignment:
    """Give each true box its k cheapest nearby cells, where k is the sum of its best IoUs."""
    # Tensors here are [B, true boxes, cells].
    truth, real = targets.xyxy[:, :, None], (targets.class_ids >= 0)[:, :, None]
    apart = (truth[..., :2] + truth[..., 2:]) / 2 - cells.centres()
    near = (apart.abs() < _CENTRE_RADIUS * cells.strides).all(dim=3) & real
    eligible = near.any(dim=1, keepdim=True) & real

    ious = iou(truth, cells.xyxy()[:, None]) * eligible
    cost = (
        _class_cost(cells.scores(), targets.class_ids)
        - _IOU_COST_WEIGHT * (ious + 1e-8).log()
        + _OFF_CENTRE_COST * ~near
    ).masked_fill(~eligible, torch.inf)

    most = min(_MOST_CELLS, cost.shape[2])
    quota = ious.topk(most, dim=2).values.sum(dim=2, keepdim=True).int().clamp(min=1)
    within_quota = torch.arange(most, device=quota.device) < quota
    cheapest = cost.topk(most, dim=2, largest=False).indices
    claims = torch.zeros_like(eligible).scatter_(2, cheapest, within_quota) & eligible

    claimants = claims.sum(dim=1)
    truths = torch.where(claimants > 1, cost.argmin(dim=1), claims.int().argmax(dim=1))
    return Assignment(claimants > 0, truths)


def _class_cost(scores: Tensor, class_ids: Tensor) -> Tensor:
    """The cross-entropy of every cell's scores [B, N, classes] against every box's one class."""
    probability = scores.sqrt().transpose(1, 2)
    if_absent = -(1 - probability).log().clamp(min=_LOWEST_LOG)
    if_present = -probability.log().clamp(min=_LOWEST_LOG)
    swap = (if_present - if_absent).take_along_dim(class_ids.clamp(min=0)[..., None], dim=1)
    return if_absent.sum(dim=1, keepdim=True) + swap
