import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sewerlens.core.canvas import Canvas
from sewerlens.datasets.dataset import Frame
from sewerlens.training.augment import augmented
from sewerlens.training.recipe import NO_AUGMENTATION, Augmentation
from support.pictures import encode, iou


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    pixels = np.zeros((100, 160, 3), np.uint8)
    pixels[20:70, 16:80] = 250
    path = tmp_path_factory.mktemp("marked") / "a.png"
    path.write_bytes(encode(pixels, "PNG"))
    return Frame(path, np.array([[0.1, 0.2, 0.5, 0.7]], np.float32), np.array([3], np.int32))


@given(st.integers(0, 10**6), st.sampled_from([0, 1]))
def test_boxes_follow_their_pixels(marked, seed, mosaic):
    settings = Augmentation(mosaic=mosaic, brightness=0.1, blank=0)
    sample = augmented(marked, [marked], Canvas(160, 128), settings, np.random.default_rng(seed))
    assert sample.pixels.shape == (128, 160, 3)
    assert sample.class_ids.tolist() == [3] * len(sample.xyxy)
    assert mosaic or len(sample.xyxy) == 1
    for x1, y1, x2, y2 in sample.xyxy.round().astype(int):
        assert (sample.pixels[y1:y2, x1:x2, 0] > 170).mean() > 0.6
    if not mosaic:
        rows, columns = np.nonzero(sample.pixels[..., 0] > 170)
        assert (
            iou(sample.xyxy[0], (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))
            > 0.9
        )


@pytest.mark.parametrize("look", ["cast", "caption", "arrow", "degrade"])
@pytest.mark.parametrize("seed", range(3))
def test_a_look_changes_pixels_and_moves_no_box(marked, look, seed):
    plain, changed = (
        augmented(marked, [marked], Canvas(160, 128), settings, np.random.default_rng(seed))
        for settings in (NO_AUGMENTATION, NO_AUGMENTATION.model_copy(update={look: 1.0}))
    )
    assert not np.array_equal(plain.pixels, changed.pixels)
    np.testing.assert_array_equal(plain.xyxy, changed.xyxy)


@given(st.integers(0, 10**6))
def test_a_wall_negative_shows_none_of_the_defect(marked, seed):
    settings = NO_AUGMENTATION.model_copy(update={"wall": 1.0})
    sample = augmented(marked, [marked], Canvas(160, 100), settings, np.random.default_rng(seed))
    assert sample.pixels.any() == bool(len(sample.xyxy))


@given(st.integers(0, 10**6))
def test_mixup_shows_both_frames_at_half_strength(marked, seed):
    settings = NO_AUGMENTATION.model_copy(update={"mixup": 1.0, "mixup_scale": (0.6, 1.1)})
    sample = augmented(marked, [marked], Canvas(160, 100), settings, np.random.default_rng(seed))
    assert len(sample.xyxy) == 2
    for x1, y1, x2, y2 in sample.xyxy.round().astype(int):
        assert (sample.pixels[y1:y2, x1:x2] >= 125).mean() > 0.9
    assert ((sample.pixels > 30) & (sample.pixels < 225)).any()
