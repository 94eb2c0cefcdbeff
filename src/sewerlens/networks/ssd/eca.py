"""DC-ECA, the dual-channel attention of EFE-SSD's section 3.3."""

import math

from torch import Tensor, nn
from torch.nn import functional


class DcEca(nn.Module):
    """Weighs each channel by its own and its neighbours' global maximum and mean."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1  # ECA-Net's rule.
        # A 1-D convolution over the channels. As a 2-D one, every exporter treats it as the rest.
        self.conv = nn.Conv2d(1, 1, (kernel, 1), padding=(kernel // 2, 0), bias=False)
        # Equal weights to begin with: random ones would shut channels before any is understood.
        nn.init.zeros_(self.conv.weight)

    def forward(self, x: Tensor) -> Tensor:
        # The convolution is shared and linear, so it can follow the sum and run once.
        pooled = functional.max_pool2d(x, x.shape[2:]) + x.mean(dim=(2, 3), keepdim=True)
        return x * self.conv(pooled.transpose(1, 2)).transpose(1, 2).sigmoid()
