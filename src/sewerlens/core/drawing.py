"""Draws labelled boxes on a picture."""

import zlib
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sewerlens.core.catalogue import CATALOGUE, look_up
from sewerlens.core.decoding import Pixels

# One for each catalogued class: light enough for black text, and to stand out in a dark pipe.
_COLOURS = (
    *("#ffd23f", "#ff9ecb", "#ff6b5e", "#c9a7ff", "#56c8ff"),
    *("#7ee05a", "#f3efc0", "#ffa53d", "#4fe3c1", "#d9dee6"),
    *("#ff8ae2", "#d7f55b", "#9db4ff", "#ffffff", "#b5ecff"),
)

Box = Sequence[float]


def colour_of(label: str) -> str:
    """A CSS colour that is the same for a label in every picture."""
    known = look_up(label)
    position = CATALOGUE.index(known) if known else zlib.crc32(label.encode())
    return _COLOURS[position % len(_COLOURS)]


def caption_of(label: str, kind: str, score: float) -> str:
    """A feature's caption says that it is one, so that it is not read as a defect."""
    return f"{label} (feature) {score:.2f}" if kind == "feature" else f"{label} {score:.2f}"


def draw_boxes(pixels: Pixels, boxes: Iterable[tuple[Box, str, str]]) -> Pixels:
    """A copy of BGR `pixels` with each (xyxy, label, caption); the first get the best places."""
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    font_size = max(11, round(max(picture.size) / 42))
    line = max(2, font_size // 7)
    tags: list[tuple[Box, str, tuple[int, ...]]] = []
    for box, label, caption in boxes:
        blue_first = tuple(bytes.fromhex(colour_of(label)[1:])[::-1])
        # On black, or a red box would vanish in a clay pipe.
        casing = (box[0] - 1, box[1] - 1, box[2] + 1, box[3] + 1)
        pen.rectangle(casing, outline="black", width=line + 2)
        pen.rectangle(box, outline=blue_first, width=line)
        width, height = pen.textlength(caption, _font(font_size)) + 2 * line, font_size + 2 * line
        left, top = max(0, min(box[0], picture.width - width)), max(0, box[1] - height)
        while any(_overlap((left, top, left + width, top + height), tag) for tag, _, _ in tags):
            top += height
        tags.append(((left, top, left + width, top + height), caption, blue_first))
    for tag, caption, blue_first in tags:
        pen.rectangle(tag, fill=blue_first)
        pen.text((tag[0] + line, tag[1] + line / 2), caption, fill="black", font=_font(font_size))
    return np.array(picture)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _overlap(first: Box, second: Box) -> bool:
    return all(first[axis] < second[axis + 2] and second[axis] < first[axis + 2] for axis in (0, 1))
