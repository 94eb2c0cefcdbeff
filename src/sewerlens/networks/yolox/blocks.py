"""The layers that YOLOX's backbone, neck and head are made of."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn


class ConvUnit(nn.Module):
    """Convolution, batch normalisation and activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int,
        activation: type[nn.SiLU | nn.ReLU],
        groups: int = 1,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.bn = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03)
        self.act = activation(inplace=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.bn(self.conv(x)))


@dataclass(frozen=True)
class Layers:
    """Makes convolutions in one variant's style."""

    depthwise: bool = False
    activation: type[nn.SiLU | nn.ReLU] = nn.SiLU

    def pointwise(self, inputs: int, outputs: int) -> nn.Module:
        """A 1x1 convolution."""
        return ConvUnit(inputs, outputs, 1, 1, self.activation)

    def spatial(self, inputs: int, outputs: int, stride: int = 1) -> nn.Module:
        """A 3x3 convolution, or its depthwise-separable pair."""
        if not self.depthwise:
            return ConvUnit(inputs, outputs, 3, stride, self.activation)
        pair = nn.Sequential()
        pair.add_module(
            "dconv", ConvUnit(inputs, inputs, 3, stride, self.activation, groups=inputs)
        )
        pair.add_module("pconv", self.pointwise(inputs, outputs))
        return pair


class Bottleneck(nn.Module):
    """A 1x1 and a 3x3 convolution, with an optional residual connection."""

    def __init__(self, channels: int, layers: Layers, *, residual: bool) -> None:
        super().__init__()
        self.conv1 = layers.pointwise(channels, channels)
        self.conv2 = layers.spatial(channels, channels)
        self.residual = residual

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv2(self.conv1(x))
        return x + y if self.residual else y


class CspLayer(nn.Module):
    """Cross-stage partial layer: half of the channels pass through `repeats` bottlenecks."""

    def __init__(
        self, inputs: int, outputs: int, repeats: int, layers: Layers, *, residual: bool = False
    ) -> None:
        super().__init__()
        half = outputs // 2
        self.conv1 = layers.pointwise(inputs, half)
        self.conv2 = layers.pointwise(inputs, half)
        self.conv3 = layers.pointwise(2 * half, outputs)
        self.m = nn.Sequential(
            *(Bottleneck(half, layers, residual=residual) for _ in range(repeats))
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.conv3(torch.cat((self.m(self.conv1(x)), self.conv2(x)), dim=1))
