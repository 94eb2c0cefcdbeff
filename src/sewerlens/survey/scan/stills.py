"""A photograph, in the place of a video's frame."""

from typing import Self

from sewerlens.core.decoding import Pixels


class Still:
    """It answers as a `Frame` does, and is its own small copy. `time` is its position."""

    has_pixels = True

    def __init__(self, time: float, pixels: Pixels) -> None:
        self.time = time
        self.size = pixels.shape[1], pixels.shape[0]
        self._pixels = pixels

    def pixels(self) -> Pixels:
        """BGR [H, W, 3]."""
        return self._pixels

    def small(self) -> Self:
        """Itself."""
        return self

    def grey(self) -> Pixels:
        """Its `pixels` too, since a thumbnail is made grey only once it is small."""
        return self._pixels
