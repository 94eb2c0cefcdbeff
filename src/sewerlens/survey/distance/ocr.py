"""Reads text in pictures with RapidOCR, whose models come in its package."""

import threading
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from sewerlens.core.decoding import Array

MIN_CONFIDENCE = 0.8

# Overlay text is large, and stays legible at this size.
_SEARCH_SIDE = 736

# The engine serves one thread at a time.
_turn = threading.Lock()

Region = tuple[int, int, int, int]


class Line(NamedTuple):
    """A line of text, the confidence in it from 0 to 1, and its xyxy place."""

    text: str
    confidence: float
    region: Region


def read_all(pixels: Array) -> list[Line]:
    """Find and read every line in a BGR picture. This costs about twenty times `read_line`."""
    scale = _SEARCH_SIDE / max(pixels.shape[:2])
    height, width = (max(32, round(side * scale / 32) * 32) for side in pixels.shape[:2])
    resized = cv2.resize(
        pixels, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    with _turn:
        found = _engine()(resized, use_det=True)
    if getattr(found, "txts", None) is None:
        return []
    lines = []
    for text, confidence, corners in zip(found.txts, found.scores, found.boxes, strict=True):
        points = corners * (pixels.shape[1] / width, pixels.shape[0] / height)
        x1, y1, x2, y2 = np.r_[points.min(axis=0), points.max(axis=0)].round().astype(int).tolist()
        lines.append(Line(text, float(confidence), (x1, y1, x2, y2)))
    return lines


def read_line(pixels: Array) -> tuple[str, float]:
    """The text of a BGR picture that holds one line, and the confidence in it."""
    with _turn:
        found = _engine()(np.ascontiguousarray(pixels), use_det=False)
    return (found.txts[0], float(found.scores[0])) if getattr(found, "txts", None) else ("", 0.0)


def warm_up() -> None:
    """Load the library now. That holds Python's lock for half a second, and would stall a scan."""
    with _turn:
        _engine()


@cache
def _engine() -> Any:
    from rapidocr import EngineType, RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,  # Overlays are never upside down.
            "Det.engine_type": EngineType.OPENVINO,
            "Rec.engine_type": EngineType.OPENVINO,
            "Det.limit_type": "max",
            # Lines are padded to this width, and the default of 320 would double the work.
            "Rec.rec_img_shape": [3, 48, 64],
            "Rec.rec_batch_num": 1,
            # The other cores are busy decoding and detecting.
            "EngineConfig.openvino.inference_num_threads": 1,
            "EngineConfig.openvino.enable_cpu_pinning": False,
        }
    )
