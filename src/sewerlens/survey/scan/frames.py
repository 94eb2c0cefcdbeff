"""What is kept of each inspected frame once its pixels are gone."""

from dataclasses import dataclass
from typing import NamedTuple

from sewerlens.core.decoding import Size
from sewerlens.survey.records import Box

Point = tuple[float, float]

# Detections down to this share of the threshold keep a track going, but cannot confirm one.
WEAK_SHARE = 0.5


class Detection(NamedTuple):
    """One detection. It is `strong` if its score reaches the threshold."""

    label: str
    score: float
    box: Box
    strong: bool = True
    model_id: str = ""


@dataclass(slots=True)
class ScannedFrame:
    """An inspected frame.

    Attributes:
        time: Seconds into the video, or a still's position in its folder.
        size: Width and height.
        seen: Its detections.
        centre: Where the pipe recedes to, in pixels; None if the camera faces the wall.
        moved: Whether the picture has changed since the last inspected frame.
        cut: Whether it has nothing to do with the one before, as separate photographs often do.
        travel: Metres along the pipe with the counter's resets taken out, if known.
    """

    time: float
    size: Size
    seen: list[Detection]
    centre: Point | None = None
    moved: bool = True
    cut: bool = False
    travel: float | None = None
