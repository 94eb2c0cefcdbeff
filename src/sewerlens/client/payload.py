"""Whatever a caller holds, as the encoded image that goes over the wire."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from sewerlens.core.contract import check_image_bytes, check_image_size
from sewerlens.core.decoding import to_8_bit
from sewerlens.core.errors import ImageError
from sewerlens.core.files import read_image

ImageSource = str | os.PathLike[str] | bytes | bytearray | memoryview | NDArray[Any]

_JPEG_QUALITY = 95
_COLOUR_SPACES = {1: "GRAY", 3: "BGR", 4: "BGRA"}


def to_payload(image: ImageSource) -> bytes:
    """A path's contents, bytes as they are, or an array as a JPEG."""
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    if isinstance(image, np.ndarray):
        data = encode_pixels(image)
    elif isinstance(image, bytes | bytearray | memoryview):
        data = bytes(image)
    else:
        raise ImageError(f"expected a path, bytes or an array, not {type(image).__name__}")
    check_image_bytes(len(data))
    return data


def encode_pixels(pixels: NDArray[Any], quality: int = _JPEG_QUALITY) -> bytes:
    """Grey [H, W], BGR [H, W, 3] or BGRA as a JPEG, which costs less to send than pixels."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in _COLOUR_SPACES or pixels.size == 0:
        raise ImageError(f"an array of shape {pixels.shape} is not [H, W], [H, W, 3] or [H, W, 4]")
    check_image_size(pixels.shape[1], pixels.shape[0])
    colour_space = _COLOUR_SPACES[pixels.shape[2]]
    return simplejpeg.encode_jpeg(
        np.ascontiguousarray(to_8_bit(pixels)),
        quality,
        colour_space,
        colorsubsampling="Gray" if colour_space == "GRAY" else "420",
    )
