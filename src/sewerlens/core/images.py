"""The forms in which a program may give an image."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sewerlens.core.contract import check_image_bytes, check_image_size
from sewerlens.core.decoding import Pixels, decode, pixels_of, to_8_bit
from sewerlens.core.errors import ImageError
from sewerlens.core.files import read_image

ImageFile = str | os.PathLike[str] | bytes | bytearray | memoryview
ImageSource = ImageFile | Image.Image | NDArray[Any]


def encoded(image: ImageFile) -> bytes:
    """A path's contents, or bytes as they are."""
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    if not isinstance(image, bytes | bytearray | memoryview):
        raise ImageError(
            f"expected a path, bytes, a PIL image or an array, not {type(image).__name__}"
        )
    data = bytes(image)
    check_image_bytes(len(data))
    return data


def with_channels(pixels: NDArray[Any]) -> Pixels:
    """A grey, BGR or BGRA array as 8-bit [H, W, C]."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        raise ImageError(f"an array of shape {pixels.shape} is not [H, W], [H, W, 3] or [H, W, 4]")
    check_image_size(pixels.shape[1], pixels.shape[0])
    return to_8_bit(pixels)


def to_pixels(image: ImageSource) -> Pixels:
    """Upright BGR [H, W, 3], as the server sees the image."""
    if isinstance(image, Image.Image):
        return pixels_of(image)
    if not isinstance(image, np.ndarray):
        return decode(encoded(image)).pixels
    pixels = with_channels(image)
    return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3]


def to_pil(pixels: Pixels) -> Image.Image:
    """BGR pixels as an RGB image."""
    return Image.fromarray(pixels[..., ::-1])
