"""SSD's backbone: VGG16, its dense layers as convolutions, and the extra layers after them."""

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor, nn

from sewerlens.core.errors import TrainingError
from sewerlens.networks.normalisation import Normalising, turn_filters_to_bgr

_WEIGHTS = "timm/vgg16.tv_in1k"
# Each stage's width, as a multiple of the first's, and its number of convolutions.
_STAGES = ((1, 2), (2, 2), (4, 3), (8, 3), (8, 3))
_AFTER_CONV4_3 = 23


class Vgg16(Normalising):
    """Gives conv4_3 and conv7, which are 38 and 19 cells wide. `base` is conv1's width."""

    def __init__(self, base: int, *, pretrained: bool) -> None:
        super().__init__()
        self.features = nn.Sequential()
        channels = 3
        for multiple, count in _STAGES:
            if channels > 3:
                self.features.append(nn.MaxPool2d(2, ceil_mode=True))
            for _ in range(count):
                self.features.extend(convolution(channels, base * multiple, 3, padding=1))
                channels = base * multiple
        self.dense = nn.Sequential(
            nn.MaxPool2d(3, stride=1, padding=1),
            *convolution(channels, 16 * base, 3, padding=6, dilation=6),
            *convolution(16 * base, 16 * base, 1),
        )
        if pretrained:
            self.features.load_state_dict(_imagenet_weights(list(self.features.state_dict())))
            turn_filters_to_bgr(self.features)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        x = conv4_3 = self.normalise(images)
        for position, layer in enumerate(self.features):
            if position == _AFTER_CONV4_3:
                conv4_3 = x
            x = layer(x)
        return conv4_3, self.dense(x)


class L2Norm(nn.Module):
    """Plain SSD's rescaling of conv4_3, whose values are on another scale than later maps'."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.full((channels,), 20.0))

    def forward(self, x: Tensor) -> Tensor:
        # As a mean, since the sum of squares can overflow FP16.
        length = torch.sqrt((x * x).mean(dim=1, keepdim=True) + 1e-4) * x.shape[1] ** 0.5
        return x / length * self.scale.view(1, -1, 1, 1)


def extra_layers(channels: tuple[int, ...]) -> nn.ModuleList:
    """From conv7 to maps of 10, 5, 3 and 1 cells. `channels` has conv7's, and then theirs."""
    halving, shrinking = {"stride": 2, "padding": 1}, {"stride": 1, "padding": 0}
    steps = zip(channels, channels[1:], (halving, halving, shrinking, shrinking), strict=False)
    return nn.ModuleList(
        nn.Sequential(
            *convolution(inputs, outputs // 2, 1), *convolution(outputs // 2, outputs, 3, **step)
        )
        for inputs, outputs, step in steps
    )


def convolution(
    inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 0, dilation: int = 1
) -> list[nn.Module]:
    """A convolution and its ReLU, initialised so that a deep stack keeps its signal."""
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    nn.init.zeros_(layer.get_parameter("bias"))
    return [layer, nn.ReLU(inplace=True)]


def _imagenet_weights(names: list[str]) -> dict[str, Tensor]:
    try:
        path = hf_hub_download(_WEIGHTS, "model.safetensors")
    except OSError as error:
        cause = str(error).partition("\n")[0]
        raise TrainingError(f"cannot download VGG16's weights, '{_WEIGHTS}': {cause}") from error
    with safe_open(path, framework="pt") as file:
        return {name: file.get_tensor(f"features.{name}") for name in names}
