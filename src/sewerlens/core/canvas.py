"""Fitting an image to a network's fixed canvas, the same way in training and in serving."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sewerlens.core.contract import Resize
from sewerlens.core.decoding import Array, Decoded, Pixels, Size, decode

PADDING = 114


@dataclass(frozen=True)
class Fitted:
    """An image resized to fit a canvas.

    Attributes:
        pixels: [H, W, 3] BGR, no larger than the canvas.
        scale: Canvas pixels per image pixel, in x and y, as really applied after rounding.
        image_size: Width and height of the upright image.
    """

    pixels: Pixels
    scale: tuple[float, float]
    image_size: Size


@dataclass(frozen=True)
class Canvas:
    """A network's input size, and how images are brought to it."""

    width: int
    height: int
    resize: Resize = "letterbox"

    def decode(self, data: bytes) -> Fitted:
        """Decode an image at no more detail than the canvas holds, and fit it."""
        return self.fit(decode(data, self._reduction))

    def fit(self, image: Decoded) -> Fitted:
        """Resize bilinearly, after averaging by powers of two while the image is twice too large.

        Bilinear alone skips pixels past that ratio. The averaging is also what a JPEG decoder does
        at reduced scale, so a JPEG and its PNG twin look alike to the network.
        """
        pixels: Array = image.pixels
        reduction = image.reduction
        while reduction < self._reduction(image.size):
            odd_rows, odd_columns = pixels.shape[0] % 2, pixels.shape[1] % 2
            if odd_rows or odd_columns:
                pixels = cv2.copyMakeBorder(
                    pixels, 0, odd_rows, 0, odd_columns, cv2.BORDER_REPLICATE
                )
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            reduction *= 2
        width, height = self._fitted_size(image.size)
        scale = (width / (pixels.shape[1] * reduction), height / (pixels.shape[0] * reduction))
        resized: Array = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)
        return Fitted(resized, scale, image.size)

    def pad(self, fitted: Fitted) -> Pixels:
        """The full [height, width, 3] canvas, with the image at its top left."""
        return self.pad_all([fitted])[0]

    def pad_all(self, images: Sequence[Fitted]) -> Pixels:
        """`pad` for a batch: [B, height, width, 3]."""
        canvases = np.full((len(images), self.height, self.width, 3), PADDING, np.uint8)
        for at, fitted in enumerate(images):
            canvases[at, : fitted.pixels.shape[0], : fitted.pixels.shape[1]] = fitted.pixels
        return canvases

    def _fitted_size(self, size: Size) -> Size:
        if self.resize == "stretch":
            return self.width, self.height
        # Rounded down in floating point, as YOLOX does, so that its weights see the same pixels.
        ratio = min(self.width / size[0], self.height / size[1])
        return max(1, int(size[0] * ratio)), max(1, int(size[1] * ratio))

    def _reduction(self, size: Size) -> int:
        width, height = self._fitted_size(size)
        spare = max(1, min(size[0] // width, size[1] // height))
        return 1 << (spare.bit_length() - 1)
