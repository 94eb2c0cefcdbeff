"""Loads a dataset's frames onto a canvas."""

from collections.abc import Sequence

from sewerlens.core.canvas import Canvas, Fitted
from sewerlens.core.errors import DatasetError, ImageError
from sewerlens.core.files import read_image
from sewerlens.datasets.dataset import Frame, raise_faults


def load_frame(frame: Frame, canvas: Canvas) -> Fitted:
    """The frame's image, decoded and resized exactly as the server would."""
    try:
        return canvas.decode(read_image(frame.path))
    except ImageError as error:
        raise DatasetError(f"{frame.path}: {error}") from error


def check_images(frames: Sequence[Frame]) -> None:
    """Decode every image now, so that a bad one is not met hours into training."""
    faults = []
    for frame in frames:
        try:
            load_frame(frame, Canvas(32, 32))
        except DatasetError as error:
            faults.append(str(error))
    raise_faults(faults)
