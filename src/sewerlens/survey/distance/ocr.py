"""Reads level lines of text with the PP-OCR networks that come in RapidOCR's package.

They are run directly, since RapidOCR's own code takes over a second to load and compile them.
Threads may call this at once, and take turns.
"""

import threading
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sewerlens.core.decoding import Array
from sewerlens.core.files import file_hash
from sewerlens.serving.cache import cached

MIN_CONFIDENCE = 0.8

_FINDER, _READER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
# Overlay text is large, and stays legible at this size.
_SEARCH_SIDE = 736
# The finder marks the core of each line, which is grown by this much of its area over its outline.
_MARKED, _LEAST_MEAN_MARK, _GROWTH = 0.3, 0.5, 1.6
_LEAST_CORE_PIXELS = 4
_LEAST_LINE_CONFIDENCE = 0.5
_LINE_HEIGHT, _LEAST_LINE_WIDTH = 48, 64
# The other cores are busy decoding and detecting.
_SETTINGS: dict[str, int | bool] = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}

_turn = threading.Lock()

Region = tuple[int, int, int, int]


class Line(NamedTuple):
    """A line of text, the confidence in it from 0 to 1, and its xyxy place."""

    text: str
    confidence: float
    region: Region


class Character(NamedTuple):
    """One of a line's characters, the confidence in it, and roughly its column in pixels."""

    text: str
    confidence: float
    x: float


def find_lines(pixels: Array) -> list[Region]:
    """Where a BGR picture seems to have text. This costs about fifteen times `read_line`."""
    resized = _resized(pixels)
    return [_scaled(region, resized.shape, pixels.shape) for region in _search(resized)]


def read_all(pixels: Array) -> list[Line]:
    """Find and read every line in a BGR picture, from the top down."""
    resized, lines = _resized(pixels), []
    for x1, y1, x2, y2 in _search(resized):
        text, confidence = read_line(resized[y1:y2, x1:x2])
        if text.strip() and confidence >= _LEAST_LINE_CONFIDENCE:
            region = _scaled((x1, y1, x2, y2), resized.shape, pixels.shape)
            lines.append(Line(text, confidence, region))
    return lines


def read_line(pixels: Array) -> tuple[str, float]:
    """The text of a BGR picture that holds one line, and the confidence in it."""
    return spelt(read_characters(pixels))


def read_characters(pixels: Array) -> list[Character]:
    """`read_line`, character by character."""
    width = -(-_LINE_HEIGHT * pixels.shape[1] // pixels.shape[0])
    line = _normalised(cv2.resize(pixels, (width, _LINE_HEIGHT)))
    line = np.pad(line, [(0, 0)] * 3 + [(0, max(0, _LEAST_LINE_WIDTH - width))])
    with _turn:
        [chances] = _request(_READER).infer(line, share_outputs=True)[0]
        best, confidences, alphabet = chances.argmax(axis=1), chances.max(axis=1), _alphabet()
    step = line.shape[3] / len(best) * pixels.shape[1] / width
    # A character lasts for one step or more, and 0 is the blank between two.
    starts = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0)).tolist()
    return [
        Character(alphabet[best[at] - 1], float(confidences[at]), (at + 0.5) * step)
        for at in starts
    ]


def spelt(characters: Sequence[Character]) -> tuple[str, float]:
    """Their text, and the confidence in it."""
    confidence = sum(character.confidence for character in characters) / max(1, len(characters))
    return "".join(character.text for character in characters), confidence


def warm_up() -> None:
    """Load the networks now, rather than at the first reading."""
    with _turn:
        _request(_FINDER)
        _request(_READER)


def _resized(pixels: Array) -> Array:
    scale = _SEARCH_SIDE / max(pixels.shape[:2])
    height, width = (max(32, round(side * scale / 32) * 32) for side in pixels.shape[:2])
    return cv2.resize(
        pixels, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )


def _search(resized: Array) -> list[Region]:
    height, width = resized.shape[:2]
    with _turn:
        marks = _request(_FINDER).infer(_normalised(resized))[0][0, 0]
    cores = cv2.dilate((marks > _MARKED).astype(np.uint8), np.ones((2, 2), np.uint8))
    found = []
    for x, y, across, down, _ in cv2.connectedComponentsWithStats(cores)[2][1:].tolist():
        mean = marks[y : y + down, x : x + across].mean()
        if min(across, down) >= _LEAST_CORE_PIXELS and mean >= _LEAST_MEAN_MARK:
            across, down = across - 1, down - 1
            margin = round(_GROWTH * across * down / (2 * (across + down)))
            right, bottom = min(x + across + margin, width - 1), min(y + down + margin, height - 1)
            found.append((max(0, x - margin), max(0, y - margin), right, bottom))
    return found


def _scaled(region: Region, shape: tuple[int, ...], wanted: tuple[int, ...]) -> Region:
    x1, y1, x2, y2 = region
    across, down = wanted[1] / shape[1], wanted[0] / shape[0]
    return round(x1 * across), round(y1 * down), round(x2 * across), round(y2 * down)


def _normalised(pixels: Array) -> Array:
    """[1, 3, H, W], from -1 to 1."""
    return cv2.dnn.blobFromImage(pixels, 1 / 127.5, mean=(127.5,) * 3)


@cache
def _request(network: str) -> Any:
    from sewerlens.serving.compiling import compile_cached  # A rebuild needs no OpenVINO.

    path, key = _find(network)
    model, _ = compile_cached(key, lambda core: core.read_model(path), _SETTINGS)
    return model.create_infer_request()


@cache
def _alphabet() -> list[str]:
    path, key = _find(_READER)

    def read() -> bytes:
        import openvino

        return (
            openvino.Core().read_model(path).get_rt_info()["framework"]["character"].value.encode()
        )

    return [*cached(["alphabet", key], read).decode().splitlines(), " "]


@cache
def _find(network: str) -> tuple[Path, str]:
    """The network's file, and its hash."""
    path = Path(str(distribution("rapidocr").locate_file(f"rapidocr/models/{network}")))
    return path, file_hash(path)
