"""SDCM, the skip densely connected module of EFE-SSD's section 3.2."""

from collections.abc import Sequence

from torch import Tensor, nn

# PL(j) is L(j) plus Conv(i_j) for each of these i. Levels count from 1, as in the paper.
_SOURCES = {3: (1,), 4: (2,), 5: (1, 3), 6: (2, 4)}
_LAST = 6


class Sdcm(nn.Module):
    """Carries fine levels down chains of stride-2 convolutions, and adds them to coarse ones."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        # A link that enters no sum is free to be narrow.
        narrow = channels[-1] // 2
        self.conv = nn.ModuleDict()
        for i in range(1, 5):
            ends = [j for j, sources in _SOURCES.items() if i in sources]
            inputs = channels[i - 1]
            for j in range(i + 1, max(ends) + 1):
                outputs = channels[j - 1] if j in ends else narrow
                self.conv[f"{i}_{j}"] = nn.Sequential(
                    nn.Conv2d(inputs, outputs, 3, 2, padding=int(j < _LAST), bias=False),
                    nn.BatchNorm2d(outputs),
                    nn.ReLU(inplace=True),
                )
                inputs = outputs

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        """L1 to L6 in, PL1 to PL6 out."""
        carried, fused = list(levels), list(levels)
        for name, link in self.conv.items():
            i, j = map(int, name.split("_"))
            carried[i - 1] = link(carried[i - 1])
            if i in _SOURCES.get(j, ()):
                fused[j - 1] = fused[j - 1] + carried[i - 1]
        return fused
