"""Brings BGR from 0 to 255 to what a network that was trained on normalised RGB expects."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Normalising(nn.Module):
    """Lets a network take pixels as they are. `mean` and `std` are of RGB from 0 to 1."""

    mean: Tensor
    inverse_std: Tensor

    def __init__(
        self, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD
    ) -> None:
        super().__init__()
        self.register_buffer("mean", _as_bgr(mean))
        self.register_buffer("inverse_std", 1 / _as_bgr(std))

    def normalise(self, images: Tensor) -> Tensor:
        """Still BGR: see `turn_filters_to_bgr`."""
        return (images - self.mean) * self.inverse_std


def turn_filters_to_bgr(body: nn.Module) -> None:
    """Turning the first filters once saves turning every frame to RGB."""
    for module in body.modules():
        if isinstance(module, nn.Conv2d) and module.in_channels == 3:
            module.weight.data = module.weight.data.flip(1)


def _as_bgr(rgb: Sequence[float]) -> Tensor:
    return 255 * torch.tensor(rgb).flip(0).view(1, 3, 1, 1)
