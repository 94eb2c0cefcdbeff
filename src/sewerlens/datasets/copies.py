"""Finds frames that are copies of each other, in time nearly proportional to their number.

A copy may be resized, stretched, recompressed, greyed, exposed differently, noised, partly cut
out, flipped, or turned by right angles.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from sewerlens.core.canvas import Canvas
from sewerlens.core.decoding import Array
from sewerlens.datasets.dataset import Frame
from sewerlens.datasets.loading import OnProgress, for_each, load_frame, unseen

_SIDE = 24
_BLACK, _CONTRAST, _BLUR = 6, 5, 1.0
_DECODED = Canvas(3 * _SIDE, 3 * _SIDE, "stretch")
_LEAST_LIKENESS = 0.8
_ROUNDS, _KEY_BITS, _NEIGHBOURS = 48, 30, 4
_BATCH = 2048


def fingerprints(frames: Sequence[Frame], on_progress: OnProgress = unseen) -> NDArray[np.float32]:
    """[N, D] unit vectors whose dot product is two frames' likeness. Every image gets decoded."""
    rows = for_each(frames, _fingerprint, on_progress)
    return np.array(rows, np.float32).reshape(len(frames), _SIDE**2)


def find_copies(prints: NDArray[np.float32]) -> NDArray[np.intp]:
    """[M, 2] pairs of positions. Not every pair of many copies is listed, but all are linked.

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


def _fingerprint(frame: Frame) -> Array:
    grey = cv2.cvtColor(load_frame(frame, _DECODED).pixels, cv2.COLOR_BGR2GRAY)
    # Black borders and cutouts are left out, since their edges say nothing about the picture.
    seen = cv2.erode((grey > _BLACK).astype(np.float32), np.ones((3, 3), np.uint8))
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
