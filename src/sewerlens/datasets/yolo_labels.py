"""Parses one YOLO label file."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sewerlens.core.errors import DatasetError

# Labelling tools overshoot the edge a little. Much more means pixels, or another column order.
_MOST_OVERSHOOT = 0.25
_ROUNDING = 1e-3


class Labels(NamedTuple):
    """Boxes as fractions of the image, their classes, and how many were clipped or empty."""

    xyxy: NDArray[np.float32]
    class_ids: NDArray[np.int32]
    clipped: int
    empty: int


def read_text(path: Path) -> str:
    """A dataset's text file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatasetError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror}") from error


def read_labels(path: Path, class_count: int) -> Labels:
    """Rows of `class x y width height`, or of a class and a polygon's corners."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if fields := line.partition("#")[0].split():
            try:
                rows.append(_parse_row(fields, class_count))
            except ValueError as error:
                raise DatasetError(f"{path}, line {number}: {error}") from error
    table = np.array(list(dict.fromkeys(rows)), np.float32).reshape(-1, 5)
    xyxy = table[:, 1:].clip(0, 1)
    clipped = int((np.abs(xyxy - table[:, 1:]) > _ROUNDING).any(axis=1).sum())
    # A stray click in a labelling tool leaves a box with no area.
    solid = (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
    return Labels(xyxy[solid], table[solid, 0].astype(np.int32), clipped, int((~solid).sum()))


def _parse_row(fields: list[str], class_count: int) -> tuple[float, ...]:
    class_id, *values = map(_number, fields)
    if class_id not in range(class_count):
        raise ValueError(f"class id {fields[0]} is not one of 0 to {class_count - 1}")
    if len(values) == 4:
        x, y, width, height = values
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    elif len(values) >= 6 and len(values) % 2 == 0:
        box = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    else:
        raise ValueError(
            f"expected a class and 4 numbers, or a polygon; found {len(fields)} values"
        )
    if box[2] < box[0] or box[3] < box[1]:
        raise ValueError("the box is reversed: its width or height is negative")
    outside = max(box[:2]) > 1 or min(box[2:]) < 0
    if outside or min(box) < -_MOST_OVERSHOOT or max(box) > 1 + _MOST_OVERSHOOT:
        raise ValueError("the box is outside the image; values are fractions from 0 to 1")
    return (class_id, *box)


def _number(field: str) -> float:
    try:
        value = float(field)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(
            f"{field!r} is not a number; use spaces between values and a decimal point"
        )
    return value
