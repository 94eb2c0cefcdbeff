"""Finds frames that are copies of each other, in time nearly proportional to their number.

A copy may be resized, stretched, recompressed, greyed, exposed differently, noised, partly cut
out, flipped, turned by right angles, or turned or padded with black around it.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from sewerlens.core.canvas import Canvas
from sewerlens.core.decoding import Array
from sewerlens.datasets.dataset import Frame
from sewerlens.datasets.loading import OnProgress, for_each, load_frame, unseen
from sewerlens.datasets.straighten import BLACK, straighten

_SIDE = 24
_CONTRAST, _BLUR, _RIM = 5, 1.0, 3
_DECODED = Canvas(3 * _SIDE, 3 * _SIDE, "stretch")
_LEAST_LIKENESS = 0.8
_ROUNDS, _KEY_BITS, _NEIGHBOURS = 48, 30, 4
_BATCH = 2048


def find_copies(frames: Sequence[Frame], on_progress: OnProgress = unseen) -> list[tuple[int, int]]:
    """Pairs of positions. Not every pair of many copies is listed, but all are linked.

    Raises:
        DatasetError: Naming the unreadable images; every one gets decoded.
    """
    prints = for_each(frames, _fingerprints, on_progress)
    owners = np.repeat(np.arange(len(frames)), [len(some) for some in prints])
    table = np.array([one for some in prints for one in some], np.float32).reshape(-1, _SIDE**2)
    del prints
    return [(one, other) for one, other in owners[_alike(table)].tolist() if one != other]


def _alike(prints: NDArray[np.float32]) -> NDArray[np.intp]:
    """[M, 2] pairs of rows that are alike in one of their eight flips and turns.

    Each round sorts the frames by the signs of some random projections, and compares only
    neighbours. Copies share most signs, so they meet in some round.
    """
    square = np.arange(_SIDE**2).reshape(_SIDE, _SIDE)
    views = np.array(
        [np.rot90(one, turns).ravel() for one in (square, square.T) for turns in range(4)]
    )
    inverse_views = views.argsort(axis=1)
    # What all sewer frames share would put them all in a few places of the order.
    mean = prints.sum(axis=0)[views].mean(axis=0) / max(len(prints), 1)
    centred, rng = prints - mean, np.random.default_rng(0)
    pairs = [np.zeros((0, 2), np.intp)]
    for _ in range(_ROUNDS):
        planes = rng.standard_normal((_SIDE**2, _KEY_BITS), np.float32)
        signs = centred @ np.hstack(list(planes[inverse_views])) > 0
        keys = signs.reshape(-1, len(views), _KEY_BITS) @ (1 << np.arange(_KEY_BITS))
        # A frame and its flipped copy have the same eight keys, so the least one lines them up.
        order = np.argsort(keys.min(axis=1), kind="stable")
        chosen = keys.argmin(axis=1)
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH + _NEIGHBOURS]
            aligned = prints[rows]
            for number, view in enumerate(views):
                aligned[chosen[rows] == number] = aligned[chosen[rows] == number].take(view, axis=1)
            for step in range(1, _NEIGHBOURS + 1):
                alike = np.einsum("nd,nd->n", aligned[:-step], aligned[step:]) >= _LEAST_LIKENESS
                pairs.append(np.column_stack((rows[:-step][alike], rows[step:][alike])))
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)


def _fingerprints(frame: Frame) -> list[Array]:
    image = load_frame(frame, _DECODED)
    grey = cv2.cvtColor(image.pixels, cv2.COLOR_BGR2GRAY)
    return [
        _fingerprint(one) for one in (grey, straighten(grey, image.image_size)) if one is not None
    ]


def _fingerprint(grey: Array) -> Array:
    """A unit vector, whose dot product with another is the two pictures' likeness."""
    # Black borders and cutouts are left out, since their edges say nothing about the picture.
    seen = cv2.erode((grey > BLACK).astype(np.float32), np.ones((3, 3), np.uint8))
    # Nor does the rim, which recorders and tools trim or darken each in their own way.
    seen[:_RIM] = seen[-_RIM:] = seen[:, :_RIM] = seen[:, -_RIM:] = 0
    light, weight = (
        cv2.resize(one, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for one in (grey * seen, seen)
    )
    # Every pipe is a bright ring around a dark hole, so only the detail tells two frames apart.
    around = _blur(light) / np.maximum(_blur(weight), 1e-3)
    # Limited, so that captions count for no more than the wall does.
    detail: Array = np.tanh((light - around * weight) / _CONTRAST).ravel()
    return detail / max(float(np.linalg.norm(detail)), 1e-2)


def _blur(picture: Array) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), _BLUR)
