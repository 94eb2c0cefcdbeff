"""Mosaic, affine, flip and colour augmentation of frames with boxes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sewerlens.core.canvas import PADDING, Canvas
from sewerlens.core.decoding import Array
from sewerlens.datasets.dataset import Frame
from sewerlens.datasets.loading import load_frame
from sewerlens.training.recipe import Augmentation

_MIN_VISIBLE_SHARE = 0.2
_MIN_SIDE = 2


class Sample(NamedTuple):
    """BGR `pixels` [H, W, 3], boxes `xyxy` [N, 4] in them, and `class_ids` [N]."""

    pixels: Array
    xyxy: NDArray[np.float32]
    class_ids: NDArray[np.int32]


def augmented(
    frame: Frame,
    pool: Sequence[Frame],
    canvas: Canvas,
    settings: Augmentation,
    rng: np.random.Generator,
) -> Sample:
    """One random view of `frame` that fills the canvas; a mosaic adds three frames from `pool`."""
    if rng.random() < settings.blank:
        # A covered lens or a lost signal shows no defect, and datasets have no such frames.
        level = rng.choice((0, 255, rng.integers(256)))
        pixels = np.full((canvas.height, canvas.width, 3), level, np.uint8)
        return Sample(pixels, frame.xyxy[:0], frame.class_ids[:0])

    def tile(source: Frame) -> Sample:
        pixels = load_frame(source, canvas).pixels
        sample = Sample(pixels, source.xyxy_in(pixels.shape[1], pixels.shape[0]), source.class_ids)
        sample = flip(sample) if rng.random() < settings.flip else sample
        return sample._replace(pixels=recolour(sample.pixels, settings, rng))

    if rng.random() < settings.mosaic:
        others = [pool[index] for index in rng.integers(len(pool), size=3)]
        sample = mosaic([tile(source) for source in (frame, *others)], canvas, rng)
        focus = np.array((canvas.width, canvas.height)) * rng.uniform(0.6, 1.4, 2)
    else:
        sample = tile(frame)
        focus = np.array((canvas.width, canvas.height)) / 2
    return warp(sample, _random_affine(focus, canvas, settings, rng), canvas)


def flip(sample: Sample) -> Sample:
    """Mirror left to right. Never top to bottom: deposits lie on the invert."""
    xyxy = sample.xyxy.copy()
    xyxy[:, [0, 2]] = sample.pixels.shape[1] - sample.xyxy[:, [2, 0]]
    return Sample(cv2.flip(sample.pixels, 1), xyxy, sample.class_ids)


def recolour(pixels: Array, settings: Augmentation, rng: np.random.Generator) -> Array:
    """Shift hue, and scale saturation and brightness."""
    hue, saturation, brightness = rng.uniform(-1, 1, 3)
    levels = np.arange(256)
    colour = 0 if rng.random() < settings.grey else 1 + saturation * settings.saturation
    table = np.stack(
        (
            (levels + round(hue * settings.hue * 180)) % 180,
            levels * colour,
            levels * (1 + brightness * settings.brightness),
        ),
        axis=1,
    )
    hsv = cv2.LUT(
        cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV), table.clip(0, 255).astype(np.uint8)[None]
    )
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)


def mosaic(tiles: Sequence[Sample], canvas: Canvas, rng: np.random.Generator) -> Sample:
    """Four tiles that meet at the centre of a picture twice the canvas's size."""
    pixels = np.full((2 * canvas.height, 2 * canvas.width, 3), PADDING, np.uint8)
    boxes = []
    for tile, quadrant in zip(tiles, rng.permutation(4), strict=True):
        height, width = tile.pixels.shape[:2]
        left = canvas.width - width * (quadrant % 2)
        top = canvas.height - height * (quadrant // 2)
        pixels[top : top + height, left : left + width] = tile.pixels
        boxes.append(tile.xyxy + np.array((left, top, left, top), np.float32))
    return Sample(pixels, np.concatenate(boxes), np.concatenate([tile.class_ids for tile in tiles]))


def warp(sample: Sample, matrix: NDArray[np.float64], canvas: Canvas) -> Sample:
    """Apply a [2, 3] affine matrix, and drop the boxes that mostly leave the canvas."""
    size = (canvas.width, canvas.height)
    # Boxes count from a pixel's corner, and OpenCV from its centre.
    for_pixels = matrix.copy()
    for_pixels[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
    pixels = cv2.warpAffine(sample.pixels, for_pixels, size, borderValue=(PADDING,) * 3)
    corners = (
        sample.xyxy[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) @ matrix[:, :2].T + matrix[:, 2]
    )
    whole = np.concatenate((corners.min(axis=1), corners.max(axis=1)), axis=1)
    xyxy = whole.clip(0, size * 2).astype(np.float32)
    sides, whole_sides = xyxy[:, 2:] - xyxy[:, :2], whole[:, 2:] - whole[:, :2]
    visible = sides.prod(axis=1) >= _MIN_VISIBLE_SHARE * whole_sides.prod(axis=1)
    kept = visible & (sides >= _MIN_SIDE).all(axis=1)
    return Sample(pixels, xyxy[kept], sample.class_ids[kept])


def _random_affine(
    focus: NDArray[np.float64], canvas: Canvas, settings: Augmentation, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Rotates, scales and shears about `focus`, which lands near the canvas's centre."""
    angle = math.radians(rng.uniform(-settings.degrees, settings.degrees))
    shear_x, shear_y = np.tan(np.radians(rng.uniform(-settings.shear, settings.shear, 2)))
    rotation = np.array(((math.cos(angle), -math.sin(angle)), (math.sin(angle), math.cos(angle))))
    linear = rng.uniform(*settings.scale) * np.array(((1, shear_x), (shear_y, 1))) @ rotation
    shift = rng.uniform(-settings.translate, settings.translate, 2)
    landing = (0.5 + shift) * (canvas.width, canvas.height)
    return np.column_stack((linear, landing - linear @ focus))
