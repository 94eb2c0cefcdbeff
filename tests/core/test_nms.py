import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import batched_nms

from sewerlens.core.nms import Boxes, select, select_in_batch


def boxes(xyxy, scores, class_ids):
    return Boxes(
        np.array(xyxy, np.float32).reshape(-1, 4),
        np.array(scores, np.float32),
        np.array(class_ids, np.int32),
    )


@given(st.integers(0, 10**6), st.integers(0, 300), st.sampled_from([0.3, 0.45, 0.65]))
def test_suppression_equals_torchvision(seed, count, threshold):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 100, (count, 2))
    xyxy = np.hstack((corners, corners + rng.uniform(5, 80, (count, 2))))
    found = boxes(xyxy, rng.permutation(count) / 300 + 0.001, rng.integers(3, size=count))
    expected = batched_nms(*map(torch.from_numpy, found), threshold).numpy()
    kept = select(found, (1, 1), (200, 200), 0, threshold)
    assert np.array_equal(kept.xyxy, found.xyxy[expected.tolist()[:100]])


def test_each_image_of_a_batch_has_its_own_scale_size_and_threshold():
    own = boxes([[0, 0, 10, 10], [1, 1, 11, 11], [30, 30, 50, 50]], [0.5, 0.9, 0.4], [0, 0, 1])
    batch = Boxes(*(np.stack([part] * 3) for part in own))
    scales, lowest = np.float32([[1, 1], [1, 1], [0.5, 1]]), np.float32([[0.3], [0.95], [0.45]])
    kept, counts = select_in_batch(
        batch, scales, np.int32([[40, 45]] * 2 + [[20, 99]]), lowest, 0.5
    )
    assert counts == [2, 0, 1]
    assert kept.xyxy.tolist() == [[1, 1, 11, 11], [30, 30, 40, 45], [2, 1, 20, 11]]


def test_boxes_are_thresholded_scaled_and_clipped():
    candidates = boxes(
        [[-5, 10, 40, 60], [0, 55, 10, 60], [10, 10, 20, 20]], [0.9, 0.8, 0.2], [1, 0, 0]
    )
    found = select(candidates, (0.5, 0.25), (100, 200), 0.3, 0.65)
    assert found.xyxy.tolist() == [[0, 40, 80, 200]]
    assert found.class_ids.tolist() == [1]


def test_no_more_than_a_hundred_are_kept():
    candidates = boxes([[i, 0, i + 1, 1] for i in range(150)], np.linspace(1, 0.5, 150), [0] * 150)
    assert np.array_equal(select(candidates, (1, 1), (200, 1), 0, 0.65).xyxy, candidates.xyxy[:100])


@pytest.mark.parametrize(("box", "score"), [([0, 0, 1, 1], np.nan), ([0, np.nan, 1, 1], 0.001)])
def test_nan_is_an_error_and_not_sound_pipe(box, score):
    with pytest.raises(FloatingPointError):
        select(boxes(box, [score], [0]), (1, 1), (10, 10), 0.3, 0.65)


def test_the_order_of_equal_candidates_does_not_matter():
    xyxy = np.array([[10, 10, 50, 50], [11, 11, 51, 51]], np.float32)
    tied = Boxes(xyxy, np.ones(2, np.float32), np.zeros(2, np.int32))
    kept = [select(tied.take(order), (1, 1), (99, 99), 0.5, 0.5) for order in ([0, 1], [1, 0])]
    assert [one.xyxy.tolist() for one in kept] == [[[10, 10, 50, 50]]] * 2
