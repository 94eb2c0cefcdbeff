"""Finds and parses one YOLO label file."""

from pathlib import Path

from sewerlens.core.errors import DatasetError
from sewerlens.datasets.boxes import Box, check_corners, to_number
from sewerlens.datasets.files import read_text


def find_labels(image: Path, suffix: str = ".txt") -> Path | None:
    """An image's label file, under `labels` in place of `images`, or else beside it."""
    beside = image.with_suffix(suffix)
    parts = list(beside.parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return next(filter(Path.exists, (Path(*parts), beside)), None)


def read_labels(path: Path, class_count: int, keypoint_values: int = 0) -> list[Box]:
    """Rows of a class and `x y width height`, or of a class and a polygon's corners.

    A box may be followed by a track id, and in a pose dataset by `keypoint_values` numbers.
    """
    boxes = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if fields := line.partition("#")[0].split():
            try:
                boxes.append(_parse_row(fields, class_count, keypoint_values))
            except ValueError as error:
                raise DatasetError(f"{path}, line {number}: {error}") from error
    return boxes


def _parse_row(fields: list[str], class_count: int, keypoint_values: int) -> Box:
    class_id, *values = (
        to_number(field, "; use spaces between values and a decimal point") for field in fields
    )
    if class_id not in range(class_count):
        raise ValueError(f"class id {fields[0]} is not one of 0 to {class_count - 1}")
    if _is_box(values, keypoint_values):
        x, y, width, height = values[:4]
        corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    elif keypoint_values:
        raise ValueError(
            f"`kpt_shape` asks for a class, 4 numbers and {keypoint_values} for keypoints; "
            f"found {len(fields)} values"
        )
    else:
        _check_polygon(values)
        corners = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    return Box(check_corners(corners, "values are fractions from 0 to 1"), int(class_id))


def _is_box(values: list[float], keypoint_values: int) -> bool:
    has_track_id = len(values) == 5 + keypoint_values and values[-1].is_integer()
    return has_track_id or len(values) in (4, 4 + keypoint_values)


def _check_polygon(values: list[float]) -> None:
    """Other rows have as many numbers as a polygon, and would give a wrong box."""
    visibilities = set(values[6::3])
    if len(values) % 3 == 1 and 2 in visibilities and visibilities <= {0, 1, 2}:
        raise ValueError("the row has a pose's keypoints; give their `kpt_shape` in data.yaml")
    if len(values) == 5:
        raise ValueError("the row ends in a score, as a model's output does; a label has none")
    if len(values) == 6 and values[-1].is_integer():
        raise ValueError(
            "the row seems to end in a score and a track id, as a model's output does; "
            "if it is a triangle, repeat its first corner at the end"
        )
    if len(values) < 6 or len(values) % 2:
        raise ValueError(
            f"expected a class and 4 numbers, or a polygon; found {len(values) + 1} values"
        )
