"""Canvases on which a network is checked or calibrated."""

from collections.abc import Sequence

import numpy as np

from sewerlens.core.canvas import Canvas
from sewerlens.core.decoding import Decoded, Pixels
from sewerlens.datasets.dataset import Frame
from sewerlens.datasets.loading import load_frame
from sewerlens.rendering.pipe import Defect, Pipe


def spread_over(frames: Sequence[Frame], count: int, canvas: Canvas) -> Pixels:
    """[N, H, W, 3] from all over a split, since neighbouring files are often from one survey."""
    positions = np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(int)
    return np.stack([canvas.pad(load_frame(frames[position], canvas)) for position in positions])


def rendered_canvas(canvas: Canvas) -> Pixels:
    """[1, H, W, 3] of a pipe with two defects."""
    size = (canvas.width, canvas.height)
    view = Pipe([Defect("obstacle", 0.3, 6), Defect("roots", 0.35, 11)], size).view(0)
    return canvas.pad(canvas.fit(Decoded(view.pixels, size)))[None]
