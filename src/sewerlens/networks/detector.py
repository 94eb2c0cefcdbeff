"""What training and packing need from a network, whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence


class Targets(NamedTuple):
    """A batch's truth: `xyxy` [B, M, 4] in canvas pixels, and `class_ids` [B, M] padded with -1.

    Losses work on the whole padded batch, since a GPU would stall on a loop over its images.
    """

    xyxy: Tensor
    class_ids: Tensor

    @classmethod
    def stack(cls, images: Sequence[tuple[Tensor, Tensor]]) -> "Targets":
        """From each image's boxes [N, 4] and class ids [N]."""
        # One more image, dropped again, keeps M above 0 in a batch of sound pipe.
        boxes, class_ids = zip(*images, (torch.zeros(1, 4), torch.zeros(1)), strict=True)
        return cls(
            pad_sequence([one.float() for one in boxes], batch_first=True)[:-1],
            pad_sequence([one.long() for one in class_ids], True, padding_value=-1)[:-1],
        )

    def take(self, truths: Tensor) -> "Targets":
        """For positions [B, N] among each image's boxes, those boxes."""
        xyxy = self.xyxy.take_along_dim(truths[..., None], dim=1)
        return Targets(xyxy, self.class_ids.gather(1, truths))

    def cover(self, points: Tensor, class_count: int) -> Tensor:
        """[B, N, classes] whether a box of each class holds each of the `points` [N, 2]."""
        corners = self.xyxy[:, None]
        inside = (corners[..., :2] <= points[:, None]) & (points[:, None] <= corners[..., 2:])
        of_class = self.class_ids[..., None] == torch.arange(class_count, device=points.device)
        return inside.all(dim=3).float() @ of_class.float() > 0


class LossSettings(NamedTuple):
    """`finishing` is true in a run's last stretch, and `alpha` and `gamma` are the focal loss's.

    Inside a box of `unknown`, nothing is learned of whether its class is absent. `frame_weight`
    is that of YOLOX's term for whole pictures.
    """

    finishing: bool = False
    alpha: float = 0.25
    gamma: float = 3.0
    unknown: Targets | None = None
    frame_weight: float = 0.0

    def unknown_at(self, points: Tensor, logits: Tensor) -> Tensor:
        """For `logits` [B, N, classes] at `points` [N, 2], whether each one's class is unknown."""
        if self.unknown is None:
            return torch.zeros_like(logits, dtype=torch.bool)
        return self.unknown.cover(points, logits.shape[2])


class Detector(nn.Module, ABC):
    """`forward` takes BGR [B, 3, H, W] from 0 to 255, and returns the family's raw maps."""

    family: ClassVar[str]

    @abstractmethod
    def check_canvas(self, width: int, height: int) -> None:
        """Raise `UsageError` unless the network works at that size."""

    @abstractmethod
    def decode(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Boxes [B, N, 4] as xyxy in canvas pixels, and scores [B, N, classes] from 0 to 1."""

    @abstractmethod
    def loss(self, maps: Sequence[Tensor], targets: Targets, settings: LossSettings) -> Tensor:
        """The training loss."""

    @abstractmethod
    def class_rows(self) -> dict[str, Tensor]:
        """By name, each parameter that depends on the classes, and the class of each of its rows.

        A row of the background has class -1.
        """

    @abstractmethod
    def pretrained_body(self) -> nn.Module | None:
        """The part that starts from published weights, if any."""
