import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from yolox.data.data_augment import preproc

from sewerlens.core.canvas import Canvas
from support.pictures import encode, view


@pytest.mark.parametrize("size", [(720, 576), (352, 288), (300, 500), (416, 416)])
def test_letterbox_equals_the_reference_yolox(size):
    pixels = view(size=size).pixels
    canvas = Canvas(416, 416)
    fitted = canvas.decode(encode(pixels, "PNG"))
    expected, ratio = preproc(pixels, (416, 416))
    assert np.array_equal(canvas.pad(fitted), expected.transpose(1, 2, 0))
    assert fitted.scale == pytest.approx((ratio, ratio), rel=0.005)


def test_stretch_fills_the_canvas():
    fitted = Canvas(64, 64, "stretch").decode(encode(view(size=(100, 50)).pixels))
    assert fitted.pixels.shape == (64, 64, 3)
    assert fitted.scale == (0.64, 1.28)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("size", [(720, 576), (1921, 1081), (3775, 1571), (201, 1003)])
def test_the_scale_maps_a_mark_back_to_its_place(kind, size):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    x, y = size[0] * 3 // 4, size[1] * 3 // 4
    pixels[y - 40 : y + 40, x - 40 : x + 40] = 255
    fitted = Canvas(288, 224).decode(encode(pixels, kind))
    weights = fitted.pixels[..., 1].astype(float)
    rows, columns = np.indices(weights.shape) + 0.5
    centre = np.array([np.average(axis, weights=weights) for axis in (columns, rows)])
    assert centre == pytest.approx(np.multiply((x, y), fitted.scale), abs=0.15)


def test_a_large_jpeg_and_its_png_twin_look_alike():
    noisy = (
        np.random.default_rng(0).integers(256, size=(1080, 1920, 1), dtype=np.uint8).repeat(3, 2)
    )
    first, second = (
        Canvas(288, 224).decode(encode(noisy, kind)).pixels for kind in ("JPEG", "PNG")
    )
    assert np.abs(first.astype(int) - second).mean() < 2


@given(st.integers(1, 2500), st.integers(1, 300), st.booleans(), st.sampled_from(["JPEG", "PNG"]))
def test_any_size_fits(long, short, tall, kind):
    width, height = (short, long) if tall else (long, short)
    canvas = Canvas(96, 64)
    fitted = canvas.decode(encode(np.zeros((height, width, 3), np.uint8), kind))
    assert fitted.image_size == (width, height)
    assert fitted.pixels.shape[1] >= 95 or fitted.pixels.shape[0] >= 63
    assert canvas.pad(fitted).shape == (64, 96, 3)
