"""Ray-casts the view along a straight pipe. Lengths are in metres."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sewerlens.core.decoding import Array, Pixels, Size
from sewerlens.rendering import textures

_RADIUS = 0.15
_SECTION_LENGTH = 1.0
_FOCAL_LENGTH = 0.45  # In picture widths.
_LAMP_REACH = 0.5
_DRAWN_WITHIN = 1.5
_LABELLED_WITHIN = 0.7
_LABELLED_FROM_SIDE = 0.04  # In picture widths.


@dataclass(frozen=True)
class Defect:
    """One of `textures.SPRITES`, at a distance and a clock hour. Only a deposit has a length."""

    label: str
    distance: float
    clock: float = 6
    length: float = 0.0


class View(NamedTuple):
    """BGR `pixels` [H, W, 3], and the xyxy box of each defect that is near enough to make out."""

    pixels: Pixels
    truth: dict[Defect, tuple[int, int, int, int]]


class Pipe:
    """A pipe whose look is fixed by `seed`, seen by a camera on its axis."""

    def __init__(self, defects: Sequence[Defect], size: Size = (640, 480), seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self._wall = textures.wall(rng)
        self._sprites = {defect: textures.SPRITES[defect.label](rng) for defect in defects}
        width, height = size
        rows, columns = np.indices((height, width), np.float32) + 0.5
        # The small offset keeps every ray off the axis, where it would meet no wall.
        self._right = (columns - width / 2 + 0.01) / (_FOCAL_LENGTH * width)
        self._down = (rows - height / 2 + 0.01) / (_FOCAL_LENGTH * width)

    def view(self, distance: float, pan: float = 0.0) -> View:
        """From `distance` along the pipe, turned `pan` degrees to the right."""
        sine, cosine = math.sin(math.radians(pan)), math.cos(math.radians(pan))
        x, y, z = self._right * cosine + sine, self._down, cosine - self._right * sine
        reach = _RADIUS / np.hypot(x, y)
        turn = np.arctan2(x, -y) / (2 * np.pi)
        ahead = reach * z
        colour = _sample(self._wall, turn % 1, (distance + ahead) / _SECTION_LENGTH % 1)

        truth = {}
        for defect in sorted(self._sprites, key=lambda defect: -defect.distance):
            start = defect.distance - distance
            if not -defect.length - _RADIUS < start < _DRAWN_WITHIN:
                continue
            hit, u, v = _surface(defect, start, (x, y, z), reach, turn, ahead)
            inside = (
                (hit > 0) & (hit <= reach) & (np.abs(u - 0.5) <= 0.5) & (np.abs(v - 0.5) <= 0.5)
            )
            sprite = _sample(self._sprites[defect], u * inside, v * inside)
            alpha = sprite[..., 3] * inside
            colour += (sprite[..., :3] - colour) * alpha[..., None]
            solid = alpha > 0.5
            reach = np.where(solid, hit, reach)
            left, top, width, height = cv2.boundingRect(solid.astype(np.uint8))
            if start < _LABELLED_WITHIN and min(width, height) > _LABELLED_FROM_SIDE * x.shape[1]:
                truth[defect] = (left, top, left + width, top + height)
        light = 270 / (1 + (reach / _LAMP_REACH) ** 2)
        return View((colour * light[..., None]).clip(0, 255).astype(np.uint8), truth)


def _surface(
    defect: Defect,
    start: float,
    rays: tuple[Array, Array, Array],
    reach: Array,
    turn: Array,
    ahead: Array,
) -> tuple[Array, Array, Array]:
    """How far each ray goes to the defect's surface, and where on its sprite it lands (0 to 1)."""
    x, y, z = rays
    if defect.label == "deposit":  # A level bed on the invert.
        hit = 0.55 * _RADIUS / y
        along = hit * z - start
        v = np.where((along >= 0) & (along <= defect.length), along / (2 * _RADIUS) % 1, -1)
        return hit, 0.5 + hit * x / (2 * _RADIUS), v
    if defect.label == "open_joint":
        return reach, turn % 1, 0.5 + (ahead - start) / 0.07
    if defect.label == "rupture":
        around = (turn - defect.clock / 12 + 0.5) % 1 - 0.5
        return reach, 0.5 + around * 4.5, 0.5 + (ahead - start) / 0.2
    hit = start / z  # The others stand across the pipe.
    angle = (defect.clock - 6) / 12 * 2 * math.pi
    u, v = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
    return hit, 0.5 + hit * u / (2 * _RADIUS), 0.5 + hit * v / (2 * _RADIUS)


def _sample(texture: Array, u: Array, v: Array) -> Array:
    last = len(texture) - 1
    columns, rows = (np.asarray(place * last, np.float32) for place in (u, v))
    return cv2.remap(texture, columns, rows, cv2.INTER_LINEAR)
