"""What training and packing need from a network, whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from torch import Tensor, nn


class Target(NamedTuple):
    """One image's truth: `xyxy` [N, 4] in canvas pixels and `class_ids` [N]."""

    xyxy: Tensor
    class_ids: Tensor


class Detector(nn.Module, ABC):
    """`forward` takes BGR [B, 3, H, W] from 0 to 255, and returns the family's raw maps."""

    family: ClassVar[str]
    # Both sides of the canvas must be multiples of this.
    canvas_multiple: ClassVar[int]

    @abstractmethod
    def decode(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Boxes [B, N, 4] as xyxy in canvas pixels, and scores [B, N, classes] from 0 to 1."""

    @abstractmethod
    def loss(self, maps: Sequence[Tensor], targets: Sequence[Target], *, finishing: bool) -> Tensor:
        """The training loss. `finishing` is true in the last stretch, when mosaics have stopped."""

    @abstractmethod
    def class_parameters(self) -> list[str]:
        """Names of the parameters whose first axis runs over the classes."""
