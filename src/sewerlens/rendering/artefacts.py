"""What a camera adds to its picture that is not in the pipe. Each changes `pixels` in place."""

import cv2
import numpy as np

from sewerlens.core.decoding import Array, Pixels

Place = tuple[float, float]


def add_caption(pixels: Pixels, text: str, place: Place) -> None:
    """Outlined text. `place` is the start of its baseline, in shares of the picture's sides."""
    height, width = pixels.shape[:2]
    corner = (round(place[0] * width), round(place[1] * height))
    for shade, weight in ((0, 4), (255, 2)):
        thickness = max(1, round(weight * width / 640))
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(pixels, text, corner, font, width / 800, (shade,) * 3, thickness, cv2.LINE_AA)


def add_glare(pixels: Pixels, place: Place, radius: float = 0.1) -> None:
    """The lamp's reflection in a wet wall. `radius` is a share of the picture's width."""
    right, down = _offsets(pixels, place, radius)
    pixels[:] = (pixels + 420 * np.exp(-(right**2) - down**2)[..., None]).clip(0, 255)


def add_drop(pixels: Pixels, place: Place, radius: float = 0.09) -> None:
    """Water on the lens: a blurred, upturned view, with a dark rim."""
    right, down = _offsets(pixels, place, radius)
    height, width = pixels.shape[:2]
    reach = 1.5 * radius * width
    upturned = cv2.remap(
        cv2.blur(pixels, (width // 50,) * 2),
        place[0] * width - reach * right,
        place[1] * height - reach * down,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    outwards = np.hypot(right, down)[..., None]
    cover = ((1.08 - outwards) / 0.16).clip(0, 1)
    rim = 1 - 0.35 * np.exp(-(((outwards - 0.95) / 0.12) ** 2))
    pixels[:] = (cover * upturned + (1 - cover) * pixels) * rim


def _offsets(pixels: Pixels, place: Place, radius: float) -> tuple[Array, Array]:
    """Each pixel's way from `place`, to the right and down, in radii."""
    height, width = pixels.shape[:2]
    rows, columns = np.indices((height, width), np.float32)
    scale = radius * width
    return (columns - place[0] * width) / scale, (rows - place[1] * height) / scale
