"""Whether a picture shows a pipe at all. Each limit lies outside the range of real frames."""

import cv2
import numpy as np

from sewerlens.core.decoding import Array, Pixels

NO_PICTURE = "no picture"
TEST_PATTERN = "a test pattern or title"
TOO_DARK = "too dark"
OBSCURED = "fog, water or dirt on the lens"

# Captions and black bars lie near the edges.
_INNER = np.s_[6:-6, 8:-8]
_MIN_CONTRAST = 3.0
_MIN_HIGHLIGHTS = 30
_MOST_EVEN_SHARE = 0.6
_BLOWN_OUT = 250
_MIN_DETAIL = 1.2
_MIN_DETAIL_SHARE = 0.012  # Of the highlights, since a dim picture's detail is dim too.


def why_unseen(small: Pixels) -> str | None:
    """Why a `thumbnail` cannot be inspected, or None if it can."""
    smooth = cv2.blur(cv2.medianBlur(small, 5), (3, 3))
    low, high = quantiles(smooth, 0.15, 0.85)
    [grain] = quantiles(cv2.absdiff(small, smooth), 0.5)
    if high - low <= _MIN_CONTRAST + 0.75 * grain:  # Black, a no-signal colour, or snow.
        return NO_PICTURE
    [highlights] = quantiles(smooth[_INNER], 0.99)
    if highlights < _MIN_HIGHLIGHTS:
        return TOO_DARK
    [marks] = quantiles(np.abs(detail(small)), 0.9)
    if marks < min(_MIN_DETAIL, _MIN_DETAIL_SHARE * highlights):
        return OBSCURED
    return TEST_PATTERN if _even_share(small[_INNER]) > _MOST_EVEN_SHARE else None


def detail(small: Array, coarsest: float = 1.5) -> Array:
    """The middle of a thumbnail, with only its marks: larger than noise, smaller than shading."""
    grey = small.astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.7, coarsest))
    return np.asarray((fine - coarse)[_INNER])


def _even_share(small: Pixels) -> float:
    """How much is of one flat colour. A lamp shades everything that it does not blow out."""
    spread = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    lit = (small < _BLOWN_OUT) & (small > _MIN_HIGHLIGHTS // 2)
    return float(((spread <= 1) & lit).sum() / max(lit.sum(), small.size // 4))


def quantiles(values: Array, *shares: float) -> list[float]:
    """Several times faster than NumPy's, for so few values."""
    ordered = np.sort(values, None, "stable" if values.dtype == np.uint8 else None)
    return [float(ordered[int(share * ordered.size)]) for share in shares]
