"""A picture of a run's first batches, which shows a wrong label before hours are spent on it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from sewerlens.core.decoding import Array
from sewerlens.core.drawing import draw_boxes
from sewerlens.core.files import staged
from sewerlens.datasets.tags import tag_name
from sewerlens.training.augment import Sample
from sewerlens.training.batches import Batches

_ROWS, _COLUMNS = 4, 6
_TILE_WIDTH = 320
_GAP = 4


def write_preview(batches: Batches, classes: Sequence[str], path: Path) -> None:
    """The first canvases as the network gets them, with their boxes and tags."""
    samples: list[Sample] = []
    for step in range(_ROWS * _COLUMNS):
        if len(samples) < _ROWS * _COLUMNS:
            samples += batches.samples(step, finishing=False)
    height, width = samples[0].pixels.shape[:2]
    size = (_TILE_WIDTH, round(_TILE_WIDTH * height / width))
    tiles = [_tile(sample, classes, size) for sample in samples[: _ROWS * _COLUMNS]]
    rows = [np.hstack(tiles[at : at + _COLUMNS]) for at in range(0, len(tiles), _COLUMNS)]
    with staged(path) as draft:
        Image.fromarray(np.vstack(rows)[..., ::-1]).save(draft, "PNG", compress_level=1)


def _tile(sample: Sample, classes: Sequence[str], size: tuple[int, int]) -> Array:
    sample = sample.take(~sample.unknown)
    scale = np.tile(np.divide(size, sample.pixels.shape[1::-1]), 2)
    boxes = [
        (box.tolist(), classes[at], f"{tag_name(tag, classes)} (no box)" if tag else classes[at])
        for box, at, tag in zip(sample.xyxy * scale, sample.class_ids, sample.tags, strict=True)
    ]
    drawn = draw_boxes(np.array(Image.fromarray(sample.pixels).resize(size)), boxes)
    return np.pad(drawn, ((0, _GAP), (0, _GAP), (0, 0)), constant_values=255)
