"""RFB_s, the receptive field block of EFE-SSD's section 3.1."""

import torch
from torch import Tensor, nn

# Each branch's kernels after its 1x1 bottleneck, and the dilation of the 3x3 that ends it.
_BRANCHES: tuple[tuple[tuple[tuple[int, int], ...], int], ...] = (
    ((), 1),
    (((3, 3),), 3),
    (((5, 5),), 5),
    (((1, 7), (7, 1)), 7),
)
# The paper gives no width for the branches. This one is RFB Net's.
_BOTTLENECK = 8


class RfbS(nn.Module):
    """Four branches that see ever further, joined by a 1x1 convolution and added to a shortcut."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = channels // _BOTTLENECK
        self.branches = nn.ModuleList(
            nn.Sequential(
                _unit(channels, narrow),
                *(_unit(narrow, narrow, kernel) for kernel in kernels),
                _unit(narrow, narrow, (3, 3), dilation),
            )
            for kernels, dilation in _BRANCHES
        )
        self.join = _unit(narrow * len(_BRANCHES), channels)[:-1]
        self.shortcut = _unit(channels, channels)[:-1]

    def forward(self, x: Tensor) -> Tensor:
        joined = self.join(torch.cat([branch(x) for branch in self.branches], dim=1))
        return torch.relu(joined + self.shortcut(x))


def _unit(
    inputs: int, outputs: int, kernel: tuple[int, int] = (1, 1), dilation: int = 1
) -> nn.Sequential:
    padding = (kernel[0] // 2 * dilation, kernel[1] // 2 * dilation)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=padding, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
