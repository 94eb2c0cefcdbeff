"""A pretrained backbone from timm, in the place of CSPDarknet."""

from typing import Any

import timm
import torch
from timm.models._features import FeatureGetterNet
from torch import Tensor, nn
from torch.nn import functional

from sewerlens.core.errors import TrainingError, UsageError
from sewerlens.networks.normalisation import Normalising, turn_filters_to_bgr
from sewerlens.networks.yolox.blocks import Layers
from sewerlens.networks.yolox.head import STRIDES

_TRANSFORMER_PREFIX = "vit_"
_TRANSFORMER: dict[str, Any] = {"dynamic_img_size": True, "drop_path_rate": 0.15}
_TAPPED_BLOCKS = (-7, -4, -1)
_CONVOLUTIONAL: dict[str, Any] = {"features_only": True, "out_indices": (-3, -2, -1)}
# Canvas pixels to a transformer's token. Finer than its patches, which sharpens the boxes.
_TOKEN_PITCH = 12


class TimmBackbone(Normalising):
    """Takes the same BGR 0-255 input as CSPDarknet, and gives maps of `channels` channels."""

    def __init__(
        self, name: str, width: float, layers: Layers, thinning: int, *, pretrained: bool
    ) -> None:
        body = _create(name, thinning, pretrained)
        super().__init__(body.pretrained_cfg["mean"], body.pretrained_cfg["std"])
        if is_transformer(name):
            body = FeatureGetterNet(body, _TAPPED_BLOCKS, norm=True)
        self.body = body
        turn_filters_to_bgr(body)
        # Unlike CSPDarknet's, the last map is not doubled: the body is already wide there.
        self.channels = (int(256 * width), int(512 * width), int(512 * width))
        widths = body.feature_info.channels()
        self._patch = 0
        if is_transformer(name):
            self._patch = body.feature_info.reduction()[-1]
            widths = [sum(widths)] * len(STRIDES)
        self.adapters = nn.ModuleList(map(layers.pointwise, widths, self.channels))

    def forward(self, images: Tensor) -> list[Tensor]:
        images = self.normalise(images)
        if self._patch:
            return self._pyramid_of_tokens(images)
        return [adapt(maps) for adapt, maps in zip(self.adapters, self.body(images), strict=True)]

    def _pyramid_of_tokens(self, images: Tensor) -> list[Tensor]:
        """A transformer has one scale, so each level is that one resized."""
        sides = images.shape[2:]
        images = _resized(images, [round(side / _TOKEN_PITCH) * self._patch for side in sides])
        tokens = torch.cat(self.body(images), dim=1).contiguous(memory_format=torch.channels_last)
        return [
            _resized(adapter(tokens), [side // stride for side in sides])
            for adapter, stride in zip(self.adapters, STRIDES, strict=True)
        ]


def is_transformer(name: str) -> bool:
    """Whether the backbone is a plain vision transformer."""
    return name.startswith(_TRANSFORMER_PREFIX)


def _resized(maps: Tensor, size: list[int]) -> Tensor:
    return functional.interpolate(maps, size, mode="bilinear")


def _create(name: str, thinning: int, pretrained: bool) -> Any:
    # A source prefix would let a bundle's manifest name something to download.
    if ":" in name or not timm.is_model(name):
        raise UsageError(f"timm has no backbone '{name}'")
    settings = _TRANSFORMER if is_transformer(name) else _CONVOLUTIONAL
    if thinning > 1:
        settings = settings | {"block_reduce_first": thinning}
    try:
        body: Any = timm.create_model(name, pretrained=pretrained, **settings)
    except (OSError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise TrainingError(f"cannot load the backbone '{name}': {cause}") from error
    if not is_transformer(name) and tuple(body.feature_info.reduction()) != STRIDES:
        raise UsageError(f"the backbone '{name}' does not end in maps at strides 8, 16 and 32")
    return body
