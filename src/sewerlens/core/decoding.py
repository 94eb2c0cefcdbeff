"""Encoded images to upright 8-bit BGR pixels. A damaged image is refused, never filled in."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image

from sewerlens.core.contract import TOO_MANY_PIXELS, check_image_bytes, check_image_size
from sewerlens.core.errors import ImageError
from sewerlens.core.jpeg_quirks import without_quirks

Pixels = NDArray[np.uint8]
Array = NDArray[Any]  # OpenCV does not say what type it returns.
Size = tuple[int, int]

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_MAX_JPEG_REDUCTION = 8


@dataclass(frozen=True)
class Decoded:
    """`pixels` [H, W, 3] is the upright image of `size`, made `reduction` times smaller."""

    pixels: Pixels
    size: Size
    reduction: int = 1


def decode(data: bytes, reduction_for: Callable[[Size], int] = lambda size: 1) -> Decoded:
    """Decode an image, or raise `ImageError` with the cause.

    Args:
        data: A JPEG, PNG, BMP, TIFF or WebP file.
        reduction_for: Given the upright size, the power of two by which the caller can afford to
            lose detail. A JPEG is then decoded at that scale, which is much faster.
    """
    check_image_bytes(len(data))
    with _as_image_errors():
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        check_image_size(*image.size)
        if image.format in ("JPEG", "MPO"):
            return _decode_jpeg(data, image, reduction_for)
        _check_single(image)
    pixels = pixels_of(image)
    return Decoded(pixels, (pixels.shape[1], pixels.shape[0]))


def pixels_of(image: Image.Image) -> Pixels:
    """A PIL image of any mode, turned upright as its file would be; or `ImageError`."""
    check_image_size(*image.size)
    with _as_image_errors():
        image.load()  # Turns a TIFF upright and drops its tag, so it comes first.
        return _upright(_to_bgr(image), _orientation(image))


def to_8_bit(pixels: NDArray[np.generic]) -> Pixels:
    """Scale 16-bit samples to 8 bits; other depths have no agreed white."""
    if pixels.dtype == np.uint8:
        return pixels.astype(np.uint8, copy=False)
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2:
        return (pixels.astype(np.uint16) >> 8).astype(np.uint8)
    raise ImageError(f"pixels are {pixels.dtype}; use 8 or 16 bits, unsigned")


@contextmanager
def _as_image_errors() -> Iterator[None]:
    try:
        yield
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ImageError(TOO_MANY_PIXELS) from error
    except Image.UnidentifiedImageError as error:
        raise ImageError("not a readable JPEG, PNG, BMP, TIFF or WebP image") from error
    except ImageError:
        raise
    except Exception as error:  # Pillow's plug-ins raise many kinds on damaged files.
        raise ImageError(f"image is damaged or cut short ({error})") from error


def _decode_jpeg(data: bytes, header: Image.Image, reduction_for: Callable[[Size], int]) -> Decoded:
    orientation = _orientation(header)
    width, height = header.size
    size = (height, width) if orientation > 4 else (width, height)
    reduction = min(reduction_for(size), _MAX_JPEG_REDUCTION)
    # A partly filled last pixel must stay at the right or bottom, where it shifts nothing.
    while orientation > 1 and (width % reduction or height % reduction):
        reduction //= 2
    # The decoder picks its scale from the size asked for, which is ambiguous for a few pixels.
    if max(size) < 8 * reduction:
        reduction = 1
    # Strict, because other decoders paint the missing part grey and report success.
    strictly = partial(
        simplejpeg.decode_jpeg,
        colorspace="BGR",
        min_width=-(-width // reduction),
        min_height=-(-height // reduction),
        strict=True,
    )
    try:
        try:
            pixels = strictly(data)
        except ValueError:
            pixels = strictly(without_quirks(data))
    except ValueError as error:
        cut_short = "premature end" in str(error).lower()
        cause = "JPEG is cut short" if cut_short else f"JPEG is damaged ({error})"
        raise ImageError(cause) from error
    return Decoded(_upright(pixels, orientation), size, reduction)


def _check_single(image: Image.Image) -> None:
    """The first picture must not answer for others. A smaller one after it is its thumbnail."""
    if getattr(image, "is_animated", False):
        size = image.size
        image.seek(1)
        if image.width >= size[0] or image.height >= size[1]:
            raise ImageError("the file holds several pictures; save each as a file of its own")
        image.seek(0)


def _to_bgr(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these to white.
        image = Image.fromarray(to_8_bit(np.asarray(image)))
    data = image.convert("RGB").tobytes("raw", "BGR")
    return np.frombuffer(data, np.uint8).reshape(image.height, image.width, 3)


def _orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except SyntaxError:  # Unreadable EXIF, which viewers pass over too.
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


def _upright(pixels: Pixels, orientation: int) -> Pixels:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)
