"""An ImageNet backbone from timm, in the place of CSPDarknet."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from sewerlens.core.errors import TrainingError, UsageError
from sewerlens.networks.yolox.blocks import Layers
from sewerlens.networks.yolox.head import STRIDES


class TimmBackbone(nn.Module):
    """Takes the same BGR 0-255 input as CSPDarknet, and gives maps of `channels` channels."""

    mean: Tensor
    inverse_std: Tensor

    def __init__(self, name: str, width: float, layers: Layers, *, pretrained: bool) -> None:
        super().__init__()
        self.body = _create(name, pretrained)
        # Unlike CSPDarknet's, the last map is not doubled: the body is already wide there.
        self.channels = (int(256 * width), int(512 * width), int(512 * width))
        self.adapters = nn.ModuleList(
            map(layers.pointwise, self.body.feature_info.channels(), self.channels)
        )
        mean, std = (
            255 * torch.tensor(self.body.pretrained_cfg[key]).flip(0).view(1, 3, 1, 1)
            for key in ("mean", "std")
        )
        self.register_buffer("mean", mean)
        self.register_buffer("inverse_std", 1 / std)
        # Turning the first filters to BGR once saves turning every frame to RGB.
        for module in self.body.modules():
            if isinstance(module, nn.Conv2d) and module.in_channels == 3:
                module.weight.data = module.weight.data.flip(1)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.body((images - self.mean) * self.inverse_std)
        return [adapter(one) for adapter, one in zip(self.adapters, maps, strict=True)]


def _create(name: str, pretrained: bool) -> Any:
    # A source prefix would let a bundle's manifest name something to download.
    if ":" in name or not timm.is_model(name):
        raise UsageError(f"timm has no backbone '{name}'")
    try:
        body: Any = timm.create_model(
            name, pretrained=pretrained, features_only=True, out_indices=(-3, -2, -1)
        )
    except (OSError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise TrainingError(f"cannot load the backbone '{name}': {cause}") from error
    if tuple(body.feature_info.reduction()) != STRIDES:
        raise UsageError(f"the backbone '{name}' does not end in maps at strides 8, 16 and 32")
    return body
