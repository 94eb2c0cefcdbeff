"""Augmentation that moves boxes with their pixels: mosaic, mixup, affine, flip and crops."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sewerlens.core.canvas import PADDING, Canvas
from sewerlens.core.decoding import Array
from sewerlens.datasets.dataset import DOUBTFUL, Frame
from sewerlens.datasets.loading import load_frame
from sewerlens.training.looks import restyle
from sewerlens.training.recipe import Augmentation

_MIN_VISIBLE_SHARE = 0.2
# With less of its frame in view, a tagged defect is too likely to be out of it.
_MIN_VISIBLE_TAG_SHARE = 0.5
_MIN_SIDE = 2
_WALL_SHARE = (0.35, 0.6)
_WALL_TRIES = 10


class Sample(NamedTuple):
    """BGR `pixels` [H, W, 3], boxes `xyxy` [N, 4] in them, and `class_ids` [N].

    A box that is `unknown` [N] holds no object: it marks where its class may or may not be.
    One with a tag in `tags` [N] holds an object of that tag somewhere; the others' are empty.
    """

    pixels: Array
    xyxy: NDArray[np.float32]
    class_ids: NDArray[np.int32]
    unknown: NDArray[np.bool_]
    tags: NDArray[np.object_]

    @classmethod
    def of(cls, frame: Frame, pixels: Array) -> "Sample":
        """A tag, and a class that may be anywhere in the frame, get a box around all of it."""
        size, possible, tags = pixels.shape[1::-1], sorted(frame.possible), frame.tags
        whole = np.tile(np.array((0, 0, *size), np.float32), (len(possible) + len(tags), 1))
        unknown = [*(frame.kinds == DOUBTFUL), *[True] * len(possible)]
        return cls(
            pixels,
            np.concatenate((frame.xyxy_in(*size), whole)),
            np.array([*frame.class_ids, *possible, *map(min, tags)], np.int32),
            np.array(unknown + [False] * len(tags), bool),
            np.array([frozenset()] * len(unknown) + list(tags), object),
        )

    @property
    def is_tag(self) -> NDArray[np.bool_]:
        """[N] whether each box is a tag's."""
        return self.tags.astype(bool)

    def take(self, rows: NDArray[np.bool_] | slice) -> "Sample":
        """The same picture with only those boxes."""
        columns: tuple[Array, ...] = self[1:]
        return Sample(self.pixels, *(column[rows] for column in columns))


def augmented(
    frame: Frame,
    pool: Sequence[Frame],
    canvas: Canvas,
    settings: Augmentation,
    rng: np.random.Generator,
) -> Sample:
    """One random view of `frame` that fills the canvas. Mosaic and mixup draw on `pool`."""
    if rng.random() < settings.blank:
        # A covered lens or a lost signal shows no defect, and datasets have no such frames.
        level = rng.choice((0, 255, rng.integers(256)))
        pixels = np.full((canvas.height, canvas.width, 3), level, np.uint8)
        return Sample.of(frame, pixels).take(slice(0))

    def tile(source: Frame) -> Sample:
        sample = Sample.of(source, load_frame(source, canvas).pixels)
        sample = wall_of(sample, rng) if rng.random() < settings.wall else sample
        sample = flip(sample) if rng.random() < settings.flip else sample
        return sample._replace(pixels=restyle(sample.pixels, settings, rng))

    # A mosaic seldom shows enough of a frame to keep its tags.
    if rng.random() < settings.mosaic and not frame.tags:
        others = [pool[index] for index in rng.integers(len(pool), size=3)]
        sample = mosaic([tile(source) for source in (frame, *others)], canvas, rng)
        focus = np.array((canvas.width, canvas.height)) * rng.uniform(0.6, 1.4, 2)
    else:
        sample = tile(frame)
        focus = np.array((canvas.width, canvas.height)) / 2
    sample = warp(sample, _random_affine(focus, canvas, settings, rng), canvas)
    if rng.random() < settings.mixup:
        scale = rng.uniform(*settings.mixup_scale)
        shift = (1 - scale) * rng.random(2) * (canvas.width, canvas.height)
        other = tile(pool[rng.integers(len(pool))])
        sample = mixup(sample, warp(other, np.column_stack((scale * np.eye(2), shift)), canvas))
    return sample


def flip(sample: Sample) -> Sample:
    """Mirror left to right. Never top to bottom: deposits lie on the invert."""
    xyxy = sample.xyxy.copy()
    xyxy[:, [0, 2]] = sample.pixels.shape[1] - sample.xyxy[:, [2, 0]]
    return sample._replace(pixels=cv2.flip(sample.pixels, 1), xyxy=xyxy)


def wall_of(sample: Sample, rng: np.random.Generator) -> Sample:
    """A view of unboxed pipe wall, enlarged to the sample's size; or the sample, if it has none."""
    size = np.array(sample.pixels.shape[1::-1])
    for _ in range(_WALL_TRIES):
        sides = np.ceil(size * rng.uniform(*_WALL_SHARE)).astype(int)
        corner = rng.integers(size - sides + 1)
        touched = (sample.xyxy[:, :2] < corner + sides) & (sample.xyxy[:, 2:] > corner)
        inside = touched.all(axis=1)
        if sample.unknown[inside].all():
            (left, top), (right, bottom) = corner, corner + sides
            pixels = cv2.resize(sample.pixels[top:bottom, left:right], size.tolist())
            xyxy = (sample.xyxy - np.tile(corner, 2)) * np.tile(size / sides, 2)
            xyxy = xyxy.clip(0, np.tile(size, 2)).astype(np.float32)
            return sample._replace(pixels=pixels, xyxy=xyxy).take(inside)
    return sample


def mixup(first: Sample, second: Sample) -> Sample:
    """Half of each picture, with the boxes of both, as YOLOX does."""
    return _joined(cv2.addWeighted(first.pixels, 0.5, second.pixels, 0.5, 0), (first, second))


def mosaic(tiles: Sequence[Sample], canvas: Canvas, rng: np.random.Generator) -> Sample:
    """Four tiles that meet at the centre of a picture twice the canvas's size."""
    pixels = np.full((2 * canvas.height, 2 * canvas.width, 3), PADDING, np.uint8)
    placed = []
    for tile, quadrant in zip(tiles, rng.permutation(4), strict=True):
        height, width = tile.pixels.shape[:2]
        left = canvas.width - width * (quadrant % 2)
        top = canvas.height - height * (quadrant // 2)
        pixels[top : top + height, left : left + width] = tile.pixels
        placed.append(tile._replace(xyxy=tile.xyxy + np.array((left, top) * 2, np.float32)))
    return _joined(pixels, placed)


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
    least = np.where(sample.is_tag, _MIN_VISIBLE_TAG_SHARE, _MIN_VISIBLE_SHARE)
    visible = sides.prod(axis=1) >= least * whole_sides.prod(axis=1)
    kept = (visible | sample.unknown) & (sides >= _MIN_SIDE).all(axis=1)
    return sample._replace(pixels=pixels, xyxy=xyxy).take(kept)


def _joined(pixels: Array, samples: Sequence[Sample]) -> Sample:
    _, *columns = zip(*samples, strict=True)
    return Sample(pixels, *map(np.concatenate, columns))


def _random_affine(
    focus: NDArray[np.float64], canvas: Canvas, settings: Augmentation, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Rotates, scales and shears about `focus`, which lands near the canvas's centre."""
    angle = math.radians(rng.uniform(-settings.degrees, settings.degrees))
    shear_x, shear_y = np.tan(np.radians(rng.uniform(-settings.shear, settings.shear, 2)))
    rotation = np.array(((math.cos(angle), -math.sin(angle)), (math.sin(angle), math.cos(angle))))
    linear = rng.uniform(*settings.scale) * np.array(((1, shear_x), (shear_y, 1))) @ rotation
    linear = np.diag(np.exp(rng.uniform(-1, 1) * settings.aspect * np.array((0.5, -0.5)))) @ linear
    shift = rng.uniform(-settings.translate, settings.translate, 2)
    landing = (0.5 + shift) * (canvas.width, canvas.height)
    return np.column_stack((linear, landing - linear @ focus))
