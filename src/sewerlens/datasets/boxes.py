"""The checks that a labelled box passes, whatever format it was written in."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from sewerlens.core.decoding import Size
from sewerlens.datasets.dataset import PLAIN

# Labelling tools overshoot the edge a little. Much more means other units, or another order.
_MOST_OVERSHOOT = 0.25

Corners = tuple[float, ...]


class Box(NamedTuple):
    """`xyxy` is in fractions of the image, and not clipped yet."""

    xyxy: Corners
    class_id: int
    kind: int = PLAIN


def to_number(field: Any, hint: str = "") -> float:
    """A finite number, or a `ValueError` that quotes the field."""
    try:
        value = float(field)
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{field!r} is not a number{hint}")
    return value


def check_corners(xyxy: Corners, units: str) -> Corners:
    """`xyxy`, in fractions, unless it cannot be a box in the image. `units` says what would be."""
    if xyxy[2] < xyxy[0] or xyxy[3] < xyxy[1]:
        raise ValueError("the box is reversed: its width or height is negative")
    outside = max(xyxy[:2]) > 1 or min(xyxy[2:]) < 0
    if outside or min(xyxy) < -_MOST_OVERSHOOT or max(xyxy) > 1 + _MOST_OVERSHOOT:
        raise ValueError(f"the box is outside the image; {units}")
    return xyxy


def around_turned(xyxy: Corners, degrees: Any) -> Corners:
    """The upright box around one that is turned about its centre, as CVAT's `rotation` says."""
    angle = math.radians(to_number(degrees or 0, " of degrees for the rotation"))
    x1, y1, x2, y2 = xyxy
    if not angle or x2 < x1 or y2 < y1:  # A reversed box must stay so, to be refused.
        return xyxy
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    x, y, half_width, half_height = (x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2, (y2 - y1) / 2
    across, down = half_width * cos + half_height * sin, half_width * sin + half_height * cos
    return x - across, y - down, x + across, y + down


def from_pixels(xyxy: Sequence[float], size: Size) -> Corners:
    """Checked fractions of an image of `size`."""
    if max(xyxy) <= 1 and any(value % 1 for value in xyxy):
        raise ValueError("the box is within one pixel; values are pixels, not fractions")
    fractions = tuple(value / side for value, side in zip(xyxy, size * 2, strict=True))
    return check_corners(fractions, f"values are pixels of {size[0]}x{size[1]}")


def labelled_size(width: Any, height: Any, actual: Size) -> Size:
    """The size in whose pixels an image's boxes are, given the size that its labels declare."""
    declared = round(to_number(width or 0)), round(to_number(height or 0))
    if min(declared) <= 0:
        return actual
    # The same shape at another size means that the images were scaled after labelling.
    if not math.isclose(declared[0] / declared[1], actual[0] / actual[1], rel_tol=0.02):
        raise ValueError(
            f"the size is given as {declared[0]}x{declared[1]}, but the upright image is "
            f"{actual[0]}x{actual[1]}; if the boxes are in its pixels, correct the size"
        )
    return declared
