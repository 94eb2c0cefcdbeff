"""Loads a dataset's images."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sewerlens.core.canvas import Canvas, Fitted
from sewerlens.core.decoding import Decoded, decode
from sewerlens.core.errors import DatasetError, ImageError
from sewerlens.core.files import read_image
from sewerlens.core.pipeline import in_order
from sewerlens.datasets.dataset import Frame, raise_faults

Item = TypeVar("Item")
Made = TypeVar("Made")

# Called with the number of frames done so far, and of all.
OnProgress = Callable[[int, int], None]

_CHUNK = 32
_MOST_THREADS = 8


def unseen(done: int, total: int) -> None:
    """Progress that nobody watches."""


def load_frame(frame: Frame, canvas: Canvas) -> Fitted:
    """The frame's image, decoded and resized exactly as the server would."""
    with _naming(frame.path):
        return canvas.decode(read_image(frame.path))


def load_image(path: Path) -> Decoded:
    """The upright image at its own size."""
    with _naming(path):
        return decode(read_image(path))


def check_images(frames: Sequence[Frame]) -> None:
    """Decode every image now, so that a bad one is not met hours into training."""
    for_each(frames, lambda frame: load_frame(frame, Canvas(32, 32)).image_size)


def for_each(
    items: Sequence[Item], work: Callable[[Item], Made], on_progress: OnProgress = unseen
) -> list[Made]:
    """`work` on every item, in threads. Their `DatasetError`s are raised together at the end."""

    def attempt(item: Item) -> Made | DatasetError:
        try:
            return work(item)
        except DatasetError as error:
            return error

    chunks = (items[start : start + _CHUNK] for start in range(0, len(items), _CHUNK))
    outcomes: list[Made | DatasetError] = []
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    for done in in_order(lambda chunk: [attempt(item) for item in chunk], chunks, threads + 1):
        outcomes += done
        on_progress(len(outcomes), len(items))
    raise_faults(dict.fromkeys(str(one) for one in outcomes if isinstance(one, DatasetError)))
    return [one for one in outcomes if not isinstance(one, DatasetError)]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise DatasetError(f"{path}: {error}") from error
