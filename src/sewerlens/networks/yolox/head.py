"""YOLOX's decoupled, anchor-free head, and the meaning of its outputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sewerlens.networks.yolox.blocks import Layers

STRIDES = (8, 16, 32)
_PRIOR_PROBABILITY = 0.01
# Far larger than any canvas, and small enough that a box's area stays finite.
_MAX_LOG_SIZE = 20.0


class DecoupledHead(nn.Module):
    """For each level, one tower for the class and one for the box and objectness."""

    def __init__(
        self, channels: Sequence[int], hidden: int, class_count: int, layers: Layers
    ) -> None:
        super().__init__()

        def towers() -> nn.ModuleList:
            return nn.ModuleList(
                nn.Sequential(layers.spatial(hidden, hidden), layers.spatial(hidden, hidden))
                for _ in channels
            )

        def predictors(outputs: int) -> nn.ModuleList:
            return nn.ModuleList(nn.Conv2d(hidden, outputs, 1) for _ in channels)

        self.stems = nn.ModuleList(layers.pointwise(inputs, hidden) for inputs in channels)
        self.cls_convs, self.reg_convs = towers(), towers()
        self.cls_preds = predictors(class_count)
        self.reg_preds = predictors(4)
        self.obj_preds = predictors(1)
        prior_logit = math.log(_PRIOR_PROBABILITY / (1 - _PRIOR_PROBABILITY))
        for predictor in (*self.cls_preds, *self.obj_preds):
            nn.init.constant_(predictor.get_parameter("bias"), prior_logit)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        """One [B, 5 + classes, H, W] map a level: box offsets, objectness and class logits."""
        maps = []
        for level, feature in enumerate(features):
            stem = self.stems[level](feature)
            box_tower = self.reg_convs[level](stem)
            classes = self.cls_preds[level](self.cls_convs[level](stem))
            parts = (self.reg_preds[level](box_tower), self.obj_preds[level](box_tower), classes)
            maps.append(torch.cat(parts, dim=1))
        return maps


def cell_grid(shapes: Sequence[Sequence[int]]) -> NDArray[np.float32]:
    """[N, 3] each cell's column, row and stride, for levels of those heights and widths."""
    levels = [
        np.column_stack((*np.indices(shape)[::-1].reshape(2, -1), np.full(np.prod(shape), stride)))
        for shape, stride in zip(shapes, STRIDES, strict=True)
    ]
    return np.concatenate(levels).astype(np.float32)


@dataclass(frozen=True)
class Cells:
    """The head's maps as one row for each of N cells.

    Attributes:
        offsets: [B, N, 4] centre in cells from the cell's corner, then log size in cells.
        objectness: [B, N, 1] logits.
        classes: [B, N, classes] logits.
        corners: [N, 2] each cell's column and row.
        strides: [N, 1] canvas pixels a cell.
    """

    offsets: Tensor
    objectness: Tensor
    classes: Tensor
    corners: Tensor
    strides: Tensor

    @classmethod
    def from_maps(cls, maps: Sequence[Tensor]) -> "Cells":
        """Flatten the levels, in FP32 whatever they were computed in."""
        rows = torch.cat([level.flatten(2) for level in maps], dim=2).transpose(1, 2).float()
        grid = torch.from_numpy(cell_grid([level.shape[2:] for level in maps]))
        grid = grid.to(rows.device, non_blocking=True)
        return cls(rows[..., :4], rows[..., 4:5], rows[..., 5:], grid[:, :2], grid[:, 2:])

    def centres(self) -> Tensor:
        """[N, 2] the middle of each cell, in canvas pixels."""
        return (self.corners + 0.5) * self.strides

    def xyxy(self) -> Tensor:
        """[B, N, 4] boxes in canvas pixels."""
        centres = (self.offsets[..., :2] + self.corners) * self.strides
        halves = self.offsets[..., 2:].clamp(max=_MAX_LOG_SIZE).exp() * (self.strides / 2)
        return torch.cat((centres - halves, centres + halves), dim=2)

    def scores(self) -> Tensor:
        """[B, N, classes] objectness times class probability."""
        return self.objectness.sigmoid() * self.classes.sigmoid()
