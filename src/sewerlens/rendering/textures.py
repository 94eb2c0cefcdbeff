"""Random pictures of pipe wall and of each kind of defect, as float BGR or BGRA from 0 to 1."""

from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np

from sewerlens.core.decoding import Array

SIDE = 256
_WEATHERED_TILES = 40

# No training frame of a packaged model is `ribbed`, so that stands for another city's pipes.
Look = Literal["plain", "ribbed"]

_RIBS = 14
_V, _U = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)
_WALL_COLOURS = ((0.62, 0.66, 0.68), (0.42, 0.55, 0.70), (0.55, 0.64, 0.62), (0.68, 0.62, 0.55))


def noise(rng: np.random.Generator, roughness: float = 1.0, side: int = SIDE) -> Array:
    """Cloudy noise of unit deviation that tiles; lower `roughness` is smoother."""
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)) * side
    spectrum = np.fft.rfft2(rng.normal(size=(side, side))) / np.maximum(frequency, 2) ** (
        2.2 - roughness
    )
    field = np.fft.irfft2(spectrum)
    return ((field - field.mean()) / field.std()).astype(np.float32)


def wall(rng: np.random.Generator) -> Array:
    """One pipe section: columns run clockwise from the crown, rows along the pipe from a joint."""
    side = 2 * SIDE
    around = np.abs(np.linspace(-1, 1, side, dtype=np.float32))
    wet = 1 / (1 + np.exp((around - 0.14 + 0.008 * noise(rng, 0.3, side)) * 70))
    shade = (1 + 0.07 * noise(rng, 1.1, side)) * (1 - 0.4 * wet)
    shade[:3] *= 0.7
    return shade[..., None] * np.array(_WALL_COLOURS[rng.integers(len(_WALL_COLOURS))], np.float32)


def ribbed_wall(rng: np.random.Generator) -> Array:
    """As `wall`, of blue ribbed plastic, with a black seal at the joint and silt on the ribs."""
    side = 2 * SIDE
    along = np.linspace(0, 1, side, dtype=np.float32)[:, None]
    shade = (0.8 + 0.2 * np.sin(2 * np.pi * _RIBS * along)) * (1 + 0.05 * noise(rng, 1.3, side))
    shade[: side // 40] *= 0.3
    plastic = np.array((0.8, 0.52, 0.25)) * rng.uniform(0.85, 1.1, 3)
    silt = (noise(rng, 0.8, side) - 1).clip(0, 1)[..., None]
    colour = (1 - silt) * plastic + silt * np.array((0.4, 0.5, 0.55))
    return (shade[..., None] * colour).astype(np.float32)


def stained(sprite: Array) -> Array:
    """A defect as it looks in a ribbed pipe: under a film of dark slime."""
    grey = sprite[..., :3].mean(axis=2, keepdims=True)
    colour = 0.3 * sprite[..., :3] + 0.7 * grey * np.array((0.6, 0.7, 0.45))
    return np.dstack((colour, sprite[..., 3])).astype(np.float32)


def weathering(rng: np.random.Generator) -> Array:
    """Shades for a long stretch of wall, laid out as `wall` is: stains that come and go."""
    stains = np.vstack([noise(rng, 0.9) for _ in range(_WEATHERED_TILES)])
    # Blending with a shifted copy hides the seams between the tiles.
    angle = np.linspace(0, np.pi * _WEATHERED_TILES, len(stains), dtype=np.float32)[:, None]
    stains = stains * np.sin(angle) + np.roll(stains[::-1], SIDE // 2, axis=0) * np.cos(angle)
    strength = np.repeat(rng.uniform(0.03, 0.12, _WEATHERED_TILES), SIDE)[:, None]
    return (1 + cv2.blur(strength, (1, SIDE)) * stains).astype(np.float32)


def _sprite(colour: tuple[float, float, float], shade: Array, solid: Array) -> Array:
    alpha = cv2.GaussianBlur(solid.astype(np.float32), (3, 3), 0)
    return np.dstack((shade[..., None] * np.array(colour), alpha)).astype(np.float32)


def _obstacle(rng: np.random.Generator) -> Array:
    radius = np.hypot(_U / 0.6, (_V - 0.58) / 0.42) + 0.09 * noise(rng, 0.2)
    relief = np.gradient(noise(rng, 0.5), axis=0)
    return _sprite((0.8, 0.84, 0.86), 1.05 - 0.45 * radius**2 + relief, radius < 1)


def _roots(rng: np.random.Generator) -> Array:
    strands = np.zeros((SIDE, SIDE), np.uint8)
    for _ in range(70):
        heading = rng.normal(0, 0.4) + np.cumsum(rng.normal(0, 0.22, rng.integers(8, 24)))
        steps = 5 * np.column_stack((np.sin(heading), -np.cos(heading)))
        points = np.array((SIDE / 2 + rng.normal(0, 16), SIDE)) + np.cumsum(steps, axis=0)
        cv2.polylines(strands, [points.astype(np.int32)], False, (int(rng.integers(70, 255)),), 1)
    return _sprite((0.42, 0.66, 0.85), strands / 255, strands > 0)


def _rupture(rng: np.random.Generator) -> Array:
    radius = np.hypot(_U, _V) + 0.12 * noise(rng, 0.5)
    shade = np.where(radius > 0.66, 1.5, 0.25) + 0.12 * noise(rng, 1.2)
    return _sprite((0.45, 0.55, 0.65), shade, radius < 0.78)


def _open_joint(rng: np.random.Generator) -> Array:
    shade = np.where(_V > 0.3, 1.15, 0.12) + 0.08 * noise(rng, 1.2)
    return _sprite((0.72, 0.76, 0.8), shade, np.abs(_V) < 0.9)


def _deposit(rng: np.random.Generator) -> Array:
    return _sprite((0.36, 0.5, 0.58), 0.9 + 0.25 * noise(rng, 1.7), np.ones_like(_U))


# Sprites that stand across the pipe are drawn as if at six o'clock.
SPRITES: dict[str, Callable[[np.random.Generator], Array]] = {
    "obstacle": _obstacle,
    "roots": _roots,
    "rupture": _rupture,
    "open_joint": _open_joint,
    "deposit": _deposit,
}


def _infiltration(rng: np.random.Generator) -> Array:
    streaks = np.tile(noise(rng, 1.4)[:, :1], SIDE)
    outline = np.hypot(_U, _V / 0.6) + 0.12 * noise(rng, 0.5) + 0.15 * streaks
    return _sprite((0.12, 0.42, 0.85), 0.85 + 0.18 * streaks, outline < 0.8)


def _reinforcement(rng: np.random.Generator) -> Array:
    bars = np.maximum(np.cos(11 * _U), np.cos(11 * _V)) > 0.85
    shade = np.where(bars, 0.4, 1 + 0.15 * noise(rng, 1.8))
    return _sprite((0.55, 0.62, 0.72), shade, np.hypot(_U, _V) + 0.1 * noise(rng, 0.5) < 0.8)


def _blisters(rng: np.random.Generator) -> Array:
    height = np.zeros_like(_U)
    for u, v, radius in rng.uniform((-0.6, -0.6, 0.15), (0.6, 0.6, 0.3), (9, 3)):
        height = np.maximum(height, radius**2 - (_U - u) ** 2 - (_V - v) ** 2)
    shade = 0.95 + (45 * np.gradient(np.sqrt(height), axis=0)).clip(-0.45, 0.3)
    return _sprite((0.6, 0.64, 0.66), shade, height > 0)


def _mould(rng: np.random.Generator) -> Array:
    spots = noise(rng, 1.5) - 1.8 * (_U**2 + _V**2) > -0.4
    return _sprite((0.2, 0.4, 0.25), 0.9 + 0.2 * noise(rng, 1.5), spots)


def _rat(rng: np.random.Generator) -> Array:
    body = np.zeros((SIDE, SIDE), np.uint8)
    cv2.ellipse(body, ((128, 218), (84, 52), 0), (255,), -1)
    cv2.ellipse(body, ((178, 206), (44, 26), 15), (255,), -1)
    cv2.circle(body, (168, 190), 8, (255,), -1)
    cv2.ellipse(body, (88, 190), (34, 34), 0, 90, 220, (255,), 4)
    return _sprite((0.2, 0.24, 0.28), 1 + 0.3 * noise(rng, 2), body > 0)


# No training frame is ever rendered with these, so they stand for defects that no model knows.
UNKNOWN_SPRITES: dict[str, Callable[[np.random.Generator], Array]] = {
    "infiltration": _infiltration,
    "reinforcement": _reinforcement,
    "blisters": _blisters,
    "mould": _mould,
    "rat": _rat,
}
ON_THE_WALL = ("rupture", "infiltration", "reinforcement", "blisters", "mould")
