"""Finds what is in the picture but not in the pipe: captions, glare, a drop on the lens.

Nothing here knows what text or water looks like. When the camera moves, the wall moves through
the picture, so sharp detail that stays where it was belongs to the camera. What is there all
along, such as a counter or a black border, is in the whole pipe's pictures and so never unusual.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
import simplejpeg

from sewerlens.core.decoding import Array

_SIZE = (160, 120)
_COARSE_SIZE = (40, 30)
# A network's cell is swayed by its neighbours, so detail is weighed over this share of the width.
_NEIGHBOURHOOD = 0.05
# Detail fainter than this, in grey levels, is compression and noise.
_FAINT_LEVELS = 1.5
_FIXED_CORRELATION = 0.55
_CHANGED_LEVELS = 2.5
# More of the picture than a caption covers.
_MOVED_SHARE = 0.2
_STANDING_SHARE = 0.75
_GLARE_LEVEL = 240
_GLARE_SHARE = 0.02


class Detail(NamedTuple):
    """A picture in grey, parted into `coarse` shading and `fine` detail, and where it has glare."""

    coarse: Array
    fine: Array
    glare: Array

    @classmethod
    def of(cls, jpeg: bytes) -> Self:
        """From a JPEG, which is decoded at no more than the size that is needed."""
        decoded = simplejpeg.decode_jpeg(jpeg, "GRAY", min_width=_SIZE[0], min_height=_SIZE[1])
        grey = cv2.resize(decoded, _SIZE, interpolation=cv2.INTER_LINEAR).astype(np.float32)
        # A highlight on an edge is thin, and may be the defect. Glare is a patch.
        white = cv2.erode((grey >= _GLARE_LEVEL).astype(np.float32), np.ones((3, 3), np.uint8))
        return cls(_coarse(grey), grey - cv2.blur(grey, (7, 7)), _around(white) > _GLARE_SHARE)

    def has_moved_from(self, other: "Detail") -> bool:
        """Whether the camera has moved, which a caption or a change of exposure is not."""
        gain = float(np.median((self.coarse + 1) / (other.coarse + 1)))
        changed = np.abs(self.coarse - gain * other.coarse) > _CHANGED_LEVELS
        # A camera that only trembles shifts its sharp edges, and leaves them where they were.
        return bool(
            changed.mean() > _MOVED_SHARE
            and _is_fixed(self.fine, other.fine).mean() < _STANDING_SHARE
        )

    def artefacts(self, neighbours: Iterable["Detail"], permanent: Array) -> Array:
        """A coarse mask of glare, and of passing detail that a moved picture has in its place."""
        mask, fine = self.glare.copy(), self.fine - permanent
        for neighbour in neighbours:
            mask |= _is_fixed(fine, neighbour.fine - permanent)
        return mask


def permanent_detail(pictures: Sequence[Detail]) -> Array:
    """The fine detail that most of these pictures, from all along a pipe, have in common."""
    stack = np.stack([picture.fine for picture in pictures], axis=2)
    return np.sort(stack)[..., len(pictures) // 2].copy()


def _is_fixed(first: Array, second: Array) -> Array:
    """Where most of two pictures' fine detail is the same."""
    scale = np.sqrt(_around(first * first) * _around(second * second)) + _FAINT_LEVELS**2
    return _around(first * second) > _FIXED_CORRELATION * scale


def _coarse(picture: Array) -> Array:
    return cv2.resize(picture, _COARSE_SIZE, interpolation=cv2.INTER_AREA)


def _around(picture: Array) -> Array:
    return cv2.GaussianBlur(_coarse(picture), (0, 0), _NEIGHBOURHOOD * _COARSE_SIZE[0])
