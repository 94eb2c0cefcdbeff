"""Footage with captions, as operators' software lays them over the picture."""

import functools

import cv2
import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont


@functools.cache
def _font(name, size):
    return ImageFont.truetype(f"{get_data_path()}/fonts/ttf/{name}.ttf", size)


def captioned(pixels, lines, place=(0.08, 0.4), font="DejaVuSans", share=0.04, look="outlined"):
    """A copy of a BGR picture. `share` is the font's size, of the picture's height."""
    image = Image.fromarray(pixels)
    draw, size = ImageDraw.Draw(image), round(share * image.height)
    corner, text = (place[0] * image.width, place[1] * image.height), "\n".join(lines)
    options = {"font": _font(font, size), "spacing": size // 3}
    if look == "boxed":
        draw.rectangle(draw.textbbox(corner, text, stroke_width=4, **options), fill=(120, 0, 0))
    fill = {"yellow": (0, 255, 255), "green": (0, 255, 0)}.get(look, "white")
    outline = {"stroke_width": max(1, size // 14), "stroke_fill": "black"}
    draw.text(corner, text, fill=fill, **options, **(outline if look == "outlined" else {}))
    # Analogue video is soft.
    return cv2.GaussianBlur(np.asarray(image), (3, 3), 0.6)
