"""The family-neutral graph: canvases in, the best decoded candidates out."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sewerlens.core.decoding import Pixels
from sewerlens.networks.detector import Detector

MAX_CANDIDATES = 512


class Candidates(nn.Module):
    """Wraps a detector in everything that the Python stages should not have to know."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, canvas: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """UINT8 BGR [B, H, W, 3] to boxes [B, K, 4], falling scores [B, K] and classes [B, K]."""
        # TensorRT wants the cast before the transpose.
        boxes, scores = self.detector.decode(self.detector(canvas.float().permute(0, 3, 1, 2)))
        class_count = scores.shape[2]
        scores = scores.flatten(1)
        best, positions = scores.topk(min(MAX_CANDIDATES, scores.shape[1]), dim=1)
        cells = torch.div(positions, class_count, rounding_mode="trunc")
        class_ids = (positions - cells * class_count).int()
        # TopK may pass over a NaN, which would read as sound pipe. This carries it to the output.
        best = best + scores.sum(dim=1, keepdim=True) * 1e-30
        return boxes.gather(1, cells.unsqueeze(2).expand(-1, -1, 4)), best, class_ids

    @torch.no_grad()
    def run(self, canvases: Pixels) -> list[NDArray[Any]]:
        """`forward`, from and to NumPy."""
        device = next(self.parameters()).device
        return [output.cpu().numpy() for output in self(torch.from_numpy(canvases).to(device))]
