import io
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps

from sewerlens.core.decoding import decode
from support.pictures import encode, jpeg, view

PIXELS = view(size=(160, 120)).pixels
JPEG = encode(PIXELS)


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {}),
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "CMYK", {}),
        ("PNG", "RGB", {}),
        ("PNG", "RGBA", {}),
        ("BMP", "RGB", {}),
        ("TIFF", "RGB", {}),
        ("TIFF", "CMYK", {}),
        ("WEBP", "RGB", {}),
    ],
)
def test_formats_give_the_same_bgr_pixels(kind, mode, options):
    assert difference(decode(encode(PIXELS, kind, mode, **options)).pixels, PIXELS) < 3


@pytest.mark.parametrize(("kind", "mode"), [("JPEG", "L"), ("PNG", "L"), ("PNG", "P")])
def test_grey_and_palette_match_their_colour_twin(kind, mode):
    data = encode(PIXELS, kind, mode)
    twin = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))[..., ::-1]
    assert difference(decode(data).pixels, twin) < 1


def test_sixteen_bit_grey_is_scaled_not_clipped():
    file = io.BytesIO()
    Image.fromarray(PIXELS[..., 1].astype(np.uint16) * 257).save(file, "PNG")
    assert np.array_equal(decode(file.getvalue()).pixels[..., 0], PIXELS[..., 1])


def test_bytes_after_a_jpeg_are_ignored():
    assert np.array_equal(decode(JPEG + b"tail\0\0").pixels, decode(JPEG).pixels)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_pillow_does(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode(view("roots", (160, 120)).pixels, kind, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    decoded = decode(data)
    assert decoded.size == upright.size
    assert difference(decoded.pixels, np.asarray(upright)[..., ::-1]) < 1


def test_decoding_on_threads_leaves_the_callers_warnings_on():
    def meet_the_other_thread(size):
        both_decoding.wait()
        seen.append(list(warnings.filters))
        return 1

    before, seen, both_decoding = list(warnings.filters), [], threading.Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(decode, [jpeg()] * 2, [meet_the_other_thread] * 2))
    assert [*seen, warnings.filters] == [before] * 3
