"""Whatever a caller holds, as the encoded image that goes over the wire."""

import os
from typing import Any, NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image

from sewerlens.core.decoding import pixels_of
from sewerlens.core.errors import ImageError, UsageError
from sewerlens.core.images import ImageSource, encoded, with_channels

_JPEG_QUALITY = 95
_COLOUR_SPACES = {1: "GRAY", 3: "BGR", 4: "BGRA"}


class Taken(NamedTuple):
    """An image that waits its turn. Nothing that the caller does meanwhile changes `content`."""

    source: ImageSource
    content: ImageSource | ImageError

    def payload(self) -> bytes:
        """What is sent, or `ImageError`."""
        if isinstance(self.content, ImageError):
            raise self.content
        return to_payload(self.content)


def take(image: ImageSource) -> Taken:
    """Capture loops often refill one buffer, and close each PIL image's file for the next."""
    if isinstance(image, np.ndarray | bytearray):
        image = image.copy()
    elif isinstance(image, Image.Image):
        try:
            return Taken(image, pixels_of(image))
        except ImageError as error:
            return Taken(image, error)
    return Taken(image, image)


def check_several(images: object) -> None:
    """Refuse a single image where several are wanted, or its rows would pass as grey images."""
    is_picture = isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[2] <= 4
    if is_picture or isinstance(images, str | bytes | os.PathLike | Image.Image):
        raise UsageError("detect_many takes several images; use detect for one")


def to_payload(image: ImageSource) -> bytes:
    """A path's contents, bytes as they are, or pixels as a JPEG."""
    if isinstance(image, Image.Image):
        image = pixels_of(image)
    return encoded(encode_pixels(image) if isinstance(image, np.ndarray) else image)


def encode_pixels(pixels: NDArray[Any], quality: int = _JPEG_QUALITY) -> bytes:
    """Grey [H, W], BGR [H, W, 3] or BGRA as a JPEG, which costs less to send than pixels."""
    pixels = with_channels(pixels)
    colour_space = _COLOUR_SPACES[pixels.shape[2]]
    return simplejpeg.encode_jpeg(
        np.ascontiguousarray(pixels),
        quality,
        colour_space,
        colorsubsampling="Gray" if colour_space == "GRAY" else "420",
    )
