"""Ray-casts the view along a straight pipe. Lengths are in metres."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from sewerlens.core.decoding import Array, Pixels, Size
from sewerlens.rendering import textures

_RADIUS = 0.15
_SECTION_LENGTH = 1.0
_WEATHERED_SECTIONS = 61.7
_FOCAL_LENGTH = 0.45  # In picture widths.
_LAMP_REACH = 0.5
_DRAWN_WITHIN = 1.5
_LABELLED_WITHIN = 0.7
_LABELLED_FROM_SIDE = 0.04  # In picture widths.


@dataclass(frozen=True)
class Defect:
    """A sprite of `textures`, at a distance and a clock hour. Only a deposit has a length."""

    label: str
    distance: float
    clock: float = 6
    length: float = 0.0


class View(NamedTuple):
    """BGR `pixels` [H, W, 3], and the xyxy box of each defect that is near enough to make out."""

    pixels: Pixels
    truth: dict[Defect, tuple[int, int, int, int]]


class Pipe:
    """A pipe whose textures are fixed by `seed`, seen by a camera on its axis.

    All its sections are alike, unless it is `weathered`.
    """

    def __init__(
        self,
        defects: Sequence[Defect],
        size: Size = (640, 480),
        seed: int = 0,
        *,
        weathered: bool = False,
        look: textures.Look = "plain",
    ) -> None:
        rng = np.random.default_rng(seed)
        self._wall = textures.ribbed_wall(rng) if look == "ribbed" else textures.wall(rng)
        sprites = textures.SPRITES | textures.UNKNOWN_SPRITES
        self._sprites = {defect: sprites[defect.label](rng) for defect in defects}
        if look == "ribbed":
            self._sprites = {key: textures.stained(sprite) for key, sprite in self._sprites.items()}
        self._weathering = textures.weathering(rng) if weathered else None
        self._size = size

    def view(self, distance: float, pan: float = 0.0) -> View:
        """From `distance` along the pipe, turned `pan` degrees to the right."""
        rays = _rays(self._size, pan)
        reach, along = rays.reach, (distance + rays.ahead) / _SECTION_LENGTH
        colour = _sample(self._wall, rays.turn, along - np.floor(along))
        if self._weathering is not None:
            colour *= _sample(self._weathering, rays.turn, along / _WEATHERED_SECTIONS % 1)[
                ..., None
            ]

        truth = {}
        for defect in sorted(self._sprites, key=lambda defect: -defect.distance):
            start = defect.distance - distance
            if not -defect.length - _RADIUS < start < _DRAWN_WITHIN:
                continue
            hit, u, v = _surface(defect, start, rays)
            inside = (
                (hit > 0) & (hit <= reach) & (np.abs(u - 0.5) <= 0.5) & (np.abs(v - 0.5) <= 0.5)
            )
            sprite = _sample(self._sprites[defect], u * inside, v * inside)
            alpha = sprite[..., 3] * inside
            colour = cv2.blendLinear(sprite[..., :3], colour, alpha, 1 - alpha)
            solid = alpha > 0.5
            reach = np.where(solid, hit, reach)
            left, top, width, height = cv2.boundingRect(solid.astype(np.uint8))
            if (
                start < _LABELLED_WITHIN
                and min(width, height) > _LABELLED_FROM_SIDE * self._size[0]
            ):
                truth[defect] = (left, top, left + width, top + height)
        light = 270 / (1 + (reach / _LAMP_REACH) ** 2)
        lit = cv2.multiply(colour, cv2.merge([light] * 3), dtype=cv2.CV_8U)
        return View(np.asarray(lit), truth)


class _Rays(NamedTuple):
    """Each pixel's direction, and where it meets the wall: how far off, round and ahead."""

    x: Array
    y: Array
    z: Array
    reach: Array
    turn: Array
    ahead: Array


@lru_cache(maxsize=1)
def _rays(size: Size, pan: float) -> _Rays:
    width, height = size
    rows, columns = np.indices((height, width), np.float32)
    # The extra hundredth keeps every ray off the axis, where it would meet no wall.
    right = (columns + 0.51 - width / 2) / (_FOCAL_LENGTH * width)
    y = (rows + 0.51 - height / 2) / (_FOCAL_LENGTH * width)
    sine, cosine = math.sin(math.radians(pan)), math.cos(math.radians(pan))
    x, z = right * cosine + sine, cosine - right * sine
    reach = _RADIUS / np.hypot(x, y)
    return _Rays(x, y, z, reach, np.arctan2(x, -y) / (2 * np.pi) % 1, reach * z)


def _surface(defect: Defect, start: float, rays: _Rays) -> tuple[Array, Array, Array]:
    """How far each ray goes to the defect's surface, and where on its sprite it lands (0 to 1)."""
    x, y, z, reach, turn, ahead = rays
    if defect.label == "deposit":  # A level bed on the invert.
        hit = 0.55 * _RADIUS / y
        along = hit * z - start
        tiles = along / (2 * _RADIUS)
        v = np.where((along >= 0) & (along <= defect.length), tiles - np.floor(tiles), -1)
        return hit, 0.5 + hit * x / (2 * _RADIUS), v
    if defect.label == "open_joint":
        return reach, turn, 0.5 + (ahead - start) / 0.07
    if defect.label in textures.ON_THE_WALL:
        around = turn - defect.clock / 12
        return reach, 0.5 + (around - np.rint(around)) * 4.5, 0.5 + (ahead - start) / 0.2
    hit = start / z  # The others stand across the pipe.
    angle = (defect.clock - 6) / 12 * 2 * math.pi
    u, v = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
    return hit, 0.5 + hit * u / (2 * _RADIUS), 0.5 + hit * v / (2 * _RADIUS)


def _sample(texture: Array, u: Array, v: Array) -> Array:
    height, width = texture.shape[:2]
    columns, rows = (np.asarray(place, np.float32) for place in (u * (width - 1), v * (height - 1)))
    return cv2.remap(texture, columns, rows, cv2.INTER_LINEAR)
