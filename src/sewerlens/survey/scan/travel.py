"""How far the camera travelled and rolled between two pictures.

A mark on the wall shows at a distance from the pipe's centre that is inverse to how far ahead it
lies. So in a picture that is unrolled by angle and inverse radius, travel is a shift along one
axis and roll is a shift along the other, and one correlation finds both. Lengths are in pipe
radii, for a lens of the usual width; nothing here knows metres.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sewerlens.core.decoding import Array, Pixels, Size
from sewerlens.survey.scan.camera import find_centre, has_changed
from sewerlens.video.picture import SKETCH_HEIGHT, thumbnail
from sewerlens.video.visibility import detail, quantiles

_FOCAL_LENGTH = 0.6 * SKETCH_HEIGHT
_AHEAD = np.linspace(1.1, 5.9, 48, dtype=np.float32)
_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False, dtype=np.float32)[:, None]
_RIGHT, _DOWN = np.sin(_ANGLES) * _FOCAL_LENGTH / _AHEAD, -np.cos(_ANGLES) * _FOCAL_LENGTH / _AHEAD
_RADII_PER_COLUMN = float(_AHEAD[1] - _AHEAD[0])
DEGREES_PER_ROW = 360 / len(_ANGLES)
_EDGE = 3

_SHIFTS = np.arange(-26, 27)
_TURNS = np.arange(-8, 9)
# A short overlap matches more easily by chance.
_OVERLAP_WEIGHT = np.sqrt(1 - np.abs(_SHIFTS) / len(_AHEAD))
# What does not move, such as lighting and captions, matches at no shift; a whole ring, at any turn.
_PRIOR = 0.3 * np.exp(-((_SHIFTS * _RADII_PER_COLUMN / 0.3) ** 2)) + 0.008 * np.abs(_TURNS)[:, None]
# Unrelated pictures of pipes seldom reach this.
_MIN_MATCH = 0.24
# More than a counter and a clock change together.
_CHANGED_SHARE = 0.04
_CHANGED_PATTERN_SHARE = 0.12


class Step(NamedTuple):
    """`advance` in pipe radii, forwards positive, and how far the pipe `turn`ed clockwise."""

    advance: float
    turn: float = 0.0


class PipeView:
    """A frame's `sketch`, and what follows from it. Each part is worked out when first needed."""

    def __init__(self, sketch: Pixels) -> None:
        self.sketch = sketch
        self.small = thumbnail(sketch)

    def differs_from(self, other: "PipeView") -> bool:
        """Whether the scene has changed, and not only its overlay, or the light on a dirty lens."""
        if not has_changed(self.small, other.small, _CHANGED_SHARE):
            return False
        own, theirs = self._pattern, other._pattern
        [change] = quantiles(np.abs(own - theirs), 0.5)
        [strength] = quantiles(np.abs(own) + np.abs(theirs), 0.5)
        return change >= _CHANGED_PATTERN_SHARE * strength

    @cached_property
    def _pattern(self) -> Array:
        """The thumbnail's detail, which is the same in any light."""
        return detail(np.log(self.small.astype(np.float32) + 4), coarsest=2.5)

    @cached_property
    def centre(self) -> tuple[float, float] | None:
        """The far end of the pipe in the sketch, if it is in view."""
        return find_centre(self.small, (self.sketch.shape[1], self.sketch.shape[0]))

    @cached_property
    def wall(self) -> Array:
        """Brightness [angle clockwise from the top, distance ahead]."""
        grey = cv2.GaussianBlur(self.sketch.astype(np.float32), (3, 3), 0.6)
        return cv2.remap(grey, *self._places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    @cached_property
    def marks(self) -> Array:
        """What varies along the `wall`, with faint marks made as strong as bold ones."""
        wall = cv2.GaussianBlur(self.wall, (0, 0), 1.0)
        marks = wall - cv2.GaussianBlur(wall, (0, 1), 3.5, borderType=cv2.BORDER_REPLICATE)
        marks -= cv2.blur(marks, (7, 1))
        (x, y), (height, width) = self._places, self.sketch.shape
        marks *= (x > _EDGE) & (x < width - 1 - _EDGE) & (y > _EDGE) & (y < height - 1 - _EDGE)
        return np.asarray(marks / (cv2.blur(np.abs(marks), (9, 9)) + 0.5))

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        height, width = self.sketch.shape
        x, y = self.centre or (width / 2, height / 2)
        return _RIGHT + np.float32(x - 0.5), _DOWN + np.float32(y - 0.5)


def measure_step(before: PipeView, after: PipeView) -> Step | None:
    """None if they do not match: too far apart, too smooth, or not looking along a pipe."""
    if before.centre is None and after.centre is None:
        return None
    match = _correlation(*_changed_parts(before.marks, after.marks))
    row, column = np.unravel_index((match - _PRIOR).argmax(), match.shape)
    if match[row, column] - _PRIOR[row, column] < _MIN_MATCH:
        return None
    return Step(
        (_peak(match[row], int(column)) + _SHIFTS[0]) * _RADII_PER_COLUMN,
        -(_peak(match[:, column] - _PRIOR[:, column], int(row)) + _TURNS[0]) * DEGREES_PER_ROW,
    )


def radii_ahead(from_centre: float, size: Size) -> float:
    """How far ahead a point on the wall lies that shows so many pixels from the pipe's centre."""
    return _FOCAL_LENGTH / SKETCH_HEIGHT * min(size) / from_centre


def _changed_parts(first: Array, second: Array) -> tuple[Array, Array]:
    change = cv2.blur(np.abs(first - second), (7, 7))
    strength = cv2.blur(np.abs(first) + np.abs(second), (7, 7))
    weight = np.minimum(change / (strength + 1e-3), 0.5) ** 2
    return first * weight, second * weight


def _correlation(first: Array, second: Array) -> Array:
    """Normalised, as [turn, shift]. Angles wrap round, and distances are padded so as not to."""
    length = first.shape[1]
    spectra = [cv2.dft(np.hstack((marks, np.zeros_like(marks)))) for marks in (first, second)]
    product = cv2.mulSpectrums(spectra[0], spectra[1], 0, conjB=True)
    sums = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[_TURNS][:, _SHIFTS]
    ahead, back = np.maximum(_SHIFTS, 0), np.maximum(-_SHIFTS, 0)
    up_to, second_up_to = (np.append(0, (marks**2).sum(0).cumsum()) for marks in (first, second))
    energy = (up_to[length - back] - up_to[ahead]) * (
        second_up_to[length - ahead] - second_up_to[back]
    )
    return np.asarray(sums * _OVERLAP_WEIGHT / (np.sqrt(energy) + 1e-6))


def _peak(values: Array, index: int) -> float:
    """Where the hill that `index` lies on has its top, between the samples."""
    while 0 < index < len(values) - 1:
        left, middle, right = map(float, values[index - 1 : index + 2])
        if middle >= max(left, right):
            return index + (left - right) / (2 * (left - 2 * middle + right) - 1e-9)
        index += 1 if right > left else -1
    return index
