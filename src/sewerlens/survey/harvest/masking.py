"""Paints out the text in a picture, which a network would read instead of looking at the pipe."""

from collections.abc import Iterable

import cv2
import numpy as np

from sewerlens.core.decoding import Array, Pixels
from sewerlens.survey.distance import ocr

# Of a line's height: outlines and shadows reach past the letters.
_MARGIN = 0.2
# Painting in is slow, and what it paints is smooth.
_PAINTED_WIDTH = 128


def text_regions(pixels: Pixels) -> list[ocr.Region]:
    """Only what can be read counts, since roots and cracks can look like writing."""
    lines = ocr.read_all(pixels)
    return [line.region for line in lines if sum(map(str.isalnum, line.text)) > 1]


def mask_of(regions: Iterable[ocr.Region], pixels: Pixels) -> Array:
    """[H, W] whether each of the pixels is in one of the regions, or just beside it."""
    mask = np.zeros(pixels.shape[:2], bool)
    for x1, y1, x2, y2 in regions:
        margin = round(_MARGIN * min(x2 - x1, y2 - y1)) + 1
        mask[max(0, y1 - margin) : y2 + margin, max(0, x1 - margin) : x2 + margin] = True
    return mask


def painted_out(pixels: Pixels, mask: Array) -> Pixels:
    """A copy in which the masked parts take the colours around them."""
    height, width = mask.shape
    size = (_PAINTED_WIDTH, max(1, round(_PAINTED_WIDTH * height / width)))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    touched = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0
    filled = cv2.inpaint(small, touched.astype(np.uint8), 3, cv2.INPAINT_TELEA)
    return np.where(mask[..., None], cv2.resize(filled, (width, height)), pixels)
