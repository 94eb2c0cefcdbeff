"""Rendered stills with their labels, as frames of a dataset."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sewerlens.core.decoding import Size
from sewerlens.datasets.dataset import Frame
from sewerlens.rendering.clip import burn_in
from sewerlens.rendering.pipe import Defect, Pipe
from sewerlens.rendering.textures import SPRITES

_SOUND_SHARE = 0.15


def render_stills(
    folder: Path, count: int, classes: Sequence[str], seed: int, size: Size = (416, 312)
) -> list[Frame]:
    """Write JPEGs of random pipes, with defects of those `classes` that can be rendered."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    labels = [label for label in classes if label in SPRITES]
    frames = []
    for index in range(count):
        label, distance = labels[index % len(labels)], rng.uniform(0, 30)
        clock = 6 if label == "obstacle" else rng.uniform(8, 16) % 12
        if label == "deposit":
            defect = Defect(label, distance + rng.uniform(-0.3, 0.45), length=rng.uniform(0.7, 2))
        else:
            defect = Defect(label, distance + rng.uniform(0.2, 0.6), clock)
        defects = [] if rng.random() < _SOUND_SHARE else [defect]
        view = Pipe(defects, size, seed=int(rng.integers(1, 2**31))).view(distance)
        burn_in(view.pixels, distance)
        path = folder / f"rendered_{index:04}.jpg"
        path.write_bytes(cv2.imencode(".jpg", view.pixels)[1].tobytes())
        xyxy = np.array(list(view.truth.values())).reshape(-1, 4) / (size * 2)
        class_ids = [classes.index(one.label) for one in view.truth]
        frames.append(Frame(path, xyxy.astype(np.float32), np.array(class_ids, np.int32)))
    return frames
