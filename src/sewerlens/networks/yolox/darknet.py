"""CSPDarknet, YOLOX's own backbone."""

import torch
from torch import Tensor, nn

from sewerlens.networks.yolox.blocks import ConvUnit, CspLayer, Layers


class Focus(nn.Module):
    """Moves each 2x2 block of pixels into channels, then convolves."""

    def __init__(self, outputs: int, layers: Layers) -> None:
        super().__init__()
        self.conv = ConvUnit(12, outputs, 3, 1, layers.activation)

    def forward(self, x: Tensor) -> Tensor:
        corners = [x[..., row::2, column::2] for column in (0, 1) for row in (0, 1)]
        return self.conv(torch.cat(corners, dim=1))


class SpatialPyramidPooling(nn.Module):
    """Joins a map with its maxima over three window sizes."""

    def __init__(self, channels: int, layers: Layers) -> None:
        super().__init__()
        self.conv1 = layers.pointwise(channels, channels // 2)
        self.conv2 = layers.pointwise(channels * 2, channels)
        self.pool = nn.MaxPool2d(5, stride=1, padding=2)

    def forward(self, x: Tensor) -> Tensor:
        # Pooling by 5 again and again equals the paper's windows of 5, 9 and 13, for less work.
        pyramid = [self.conv1(x)]
        for _ in range(3):
            pyramid.append(self.pool(pyramid[-1]))
        return self.conv2(torch.cat(pyramid, dim=1))


class CspDarknet(nn.Module):
    """Gives maps at strides 8, 16 and 32, of `channels` channels."""

    def __init__(self, width: float, repeats: int, layers: Layers) -> None:
        super().__init__()
        c1, c2, c3, c4, c5 = (int(64 * width) << stage for stage in range(5))
        self.channels = (c3, c4, c5)

        def stage(inputs: int, outputs: int, count: int) -> nn.Module:
            return nn.Sequential(
                layers.spatial(inputs, outputs, stride=2),
                CspLayer(outputs, outputs, count, layers, residual=True),
            )

        self.stem = Focus(c1, layers)
        self.dark2 = stage(c1, c2, repeats)
        self.dark3 = stage(c2, c3, 3 * repeats)
        self.dark4 = stage(c3, c4, 3 * repeats)
        self.dark5 = nn.Sequential(
            layers.spatial(c4, c5, stride=2),
            SpatialPyramidPooling(c5, layers),
            CspLayer(c5, c5, repeats, layers),
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        fine = self.dark3(self.dark2(self.stem(images)))
        middle = self.dark4(fine)
        return [fine, middle, self.dark5(middle)]
