import cv2
import numpy as np
import pytest

from sewerlens.rendering.pipe import Pipe
from sewerlens.video import visibility
from sewerlens.video.picture import thumbnail
from support.pictures import view

SCENE = view(None).pixels
RANDOM = np.random.default_rng(0)
BARS = np.array([(b, g, r) for g in (191, 0) for r in (191, 0) for b in (191, 0)])[None]


def spread(colours, interpolation):
    return cv2.resize(colours.astype(np.float32), (640, 480), interpolation=interpolation)


PICTURES = {
    "black": (SCENE * 0, visibility.NO_PICTURE),
    "no signal": (np.full_like(SCENE, (200, 0, 0)), visibility.NO_PICTURE),
    "snow": (RANDOM.integers(256, size=(480, 640, 1)).repeat(3, 2), visibility.NO_PICTURE),
    "colour bars": (spread(BARS, cv2.INTER_NEAREST), visibility.TEST_PATTERN),
    "near darkness": (SCENE * 0.1, visibility.TOO_DARK),
    "fog": (SCENE * 0.2 + 160, visibility.OBSCURED),
    "a wet lens": (cv2.blur(SCENE, (120, 120)), visibility.OBSCURED),
    "mud": (
        spread(RANDOM.uniform(0.5, 1.2, (3, 4, 1)) * (40, 70, 100), cv2.INTER_CUBIC),
        visibility.OBSCURED,
    ),
    "pipe": (SCENE, None),
    "a dim pipe": (SCENE * 0.3, None),
    "a hazy pipe": (SCENE * 0.6 + 70, None),
    "the wall": (Pipe([]).view(0, 90).pixels, None),
}


@pytest.mark.parametrize("name", PICTURES)
def test_a_picture_without_a_pipe_is_told_through_noise_and_captions(name):
    picture, reason = PICTURES[name]
    noisy = (picture + np.random.default_rng(0).normal(0, 2, SCENE.shape)).clip(0, 255)
    captioned = cv2.putText(noisy.astype(np.uint8), "12.30 m", (480, 450), 0, 1, (255,) * 3, 2)
    assert visibility.why_unseen(thumbnail(captioned)) == reason
