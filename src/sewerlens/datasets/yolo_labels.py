"""Parses one YOLO label file."""

from pathlib import Path

from sewerlens.core.errors import DatasetError
from sewerlens.datasets.boxes import Box, check_corners, to_number
from sewerlens.datasets.files import read_text


def read_labels(path: Path, class_count: int) -> list[Box]:
    """Rows of `class x y width height`, or of a class and a polygon's corners."""
    boxes = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if fields := line.partition("#")[0].split():
            try:
                boxes.append(_parse_row(fields, class_count))
            except ValueError as error:
                raise DatasetError(f"{path}, line {number}: {error}") from error
    return boxes


def _parse_row(fields: list[str], class_count: int) -> Box:
    class_id, *values = (
        to_number(field, "; use spaces between values and a decimal point") for field in fields
    )
    if class_id not in range(class_count):
        raise ValueError(f"class id {fields[0]} is not one of 0 to {class_count - 1}")
    if len(values) == 4:
        x, y, width, height = values
        corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    elif len(values) >= 6 and len(values) % 2 == 0:
        corners = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    else:
        raise ValueError(
            f"expected a class and 4 numbers, or a polygon; found {len(fields)} values"
        )
    return Box(check_corners(corners, "values are fractions from 0 to 1"), int(class_id))
