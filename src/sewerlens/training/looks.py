"""Augmentation that moves nothing: other lamps, cameras and burnt-in marks."""

import cv2
import numpy as np

from sewerlens.core.decoding import Array
from sewerlens.training.recipe import Augmentation

_CAPTION_CHARACTERS = list("ABCDEFGHIKLMNOPRSTUVWmft0123456789012345:./-    ")
_CAPTION_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX)
_CAPTION_COLOURS = ((255, 255, 255), (230, 230, 230), (0, 255, 255), (0, 255, 0), (0, 0, 255))
_BAR_COLOURS = ((0, 0, 0), (255, 0, 0), (128, 128, 128))
_ARROW_COLOURS = ((20, 220, 20), (30, 30, 230))
# Along and across the arrow, from its tip.
_ARROW = np.array(((0, 0), (3, 2), (3, 1), (10, 1), (10, -1), (3, -1), (3, -2))) / 10


def restyle(pixels: Array, settings: Augmentation, rng: np.random.Generator) -> Array:
    """The same scene, as another crawler might have saved it."""
    pixels = recolour(pixels, settings, rng)
    if rng.random() < settings.caption:
        pixels = with_captions(pixels, rng)
    if settings.bars and rng.random() < settings.bars:
        pixels = with_bars(pixels, rng)
    if rng.random() < settings.arrow:
        pixels = with_arrow(pixels, rng)
    return degraded(pixels, rng) if rng.random() < settings.degrade else pixels


def recolour(pixels: Array, settings: Augmentation, rng: np.random.Generator) -> Array:
    """Shift hue, scale saturation and brightness, and then each channel on its own."""
    hue, saturation, brightness = rng.uniform(-1, 1, 3)
    levels = np.arange(256)
    if settings.hue or settings.saturation or settings.brightness or settings.grey:
        colour = 0 if rng.random() < settings.grey else 1 + saturation * settings.saturation
        hues = (levels + round(hue * settings.hue * 180)) % 180
        table = np.stack((hues, levels * colour, levels * (1 + brightness * settings.brightness)))
        hsv = _looked_up(cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV), table)
        pixels = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)
    if settings.cast:
        gains, gamma = 1 + settings.cast * rng.uniform(-1, 1, (3, 1)), rng.uniform(-1, 1)
        pixels = _looked_up(
            pixels, 255 * gains * (levels / 255) ** np.exp(2 * settings.cast * gamma)
        )
    return pixels


def with_captions(pixels: Array, rng: np.random.Generator) -> Array:
    """A few lines of random text."""
    pixels = pixels.copy()
    height, width = pixels.shape[:2]
    font, size = int(rng.choice(_CAPTION_FONTS)), height * rng.uniform(1, 2) / 1000
    colour = _CAPTION_COLOURS[rng.integers(len(_CAPTION_COLOURS))]
    for _ in range(rng.integers(1, 6)):
        text = "".join(rng.choice(_CAPTION_CHARACTERS, rng.integers(5, 24)))
        place = (int(rng.uniform(0, 0.7) * width), int(rng.beta(0.5, 0.5) * height))
        cv2.putText(pixels, text, place, font, size, colour, 1, cv2.LINE_AA)
    return pixels


def with_bars(pixels: Array, rng: np.random.Generator) -> Array:
    """Plain bars, such as lie behind a caption or hide one."""
    pixels = pixels.copy()
    size = np.array(pixels.shape[1::-1])
    colour = _BAR_COLOURS[rng.integers(len(_BAR_COLOURS))]
    for _ in range(rng.integers(1, 4)):
        sides = size * rng.uniform((0.1, 0.03), (0.4, 0.09))
        corner = (size - sides) * rng.beta(0.3, 0.3, 2)
        (left, top), (right, bottom) = corner.astype(int), (corner + sides).astype(int)
        pixels[top:bottom, left:right] = colour
    return pixels


def with_arrow(pixels: Array, rng: np.random.Generator) -> Array:
    """An inspector's arrow that points at nothing, so that arrows stop giving defects away."""
    size = np.array(pixels.shape[1::-1])
    turn = np.exp(1j * rng.uniform(0, 2 * np.pi))
    outline = (_ARROW @ (1, 1j * rng.uniform(0.3, 1.2))) * turn * size[0] * rng.uniform(0.08, 0.3)
    corners = np.column_stack((outline.real, outline.imag)) + size * rng.uniform(0.15, 0.85, 2)
    colour = _ARROW_COLOURS[rng.integers(len(_ARROW_COLOURS))]
    return cv2.polylines(pixels.copy(), [corners.astype(np.int32)], True, colour, 1, cv2.LINE_AA)


def degraded(pixels: Array, rng: np.random.Generator) -> Array:
    """Blurred, noisy or heavily compressed."""
    match rng.integers(3):
        case 0:
            return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.5))
        case 1:
            reach = int(rng.integers(5, 25))
            noise = rng.integers(-reach, reach + 1, pixels.shape, np.int16)
            return cv2.add(pixels, noise, dtype=cv2.CV_8U)
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 60)))
    return cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)


def _looked_up(pixels: Array, table: Array) -> Array:
    return cv2.LUT(pixels, np.ascontiguousarray(table.T.clip(0, 255).astype(np.uint8)[None]))
