"""What is kept of each sampled frame once its pixels are gone."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainSerializer, PlainValidator

from sewerlens.core.decoding import Size
from sewerlens.survey.distance.progress import PictureProgress
from sewerlens.survey.distance.text import Figure
from sewerlens.survey.records import Box

Point = tuple[float, float]

# Detections down to this share of the threshold keep a track going, but cannot confirm one.
WEAK_SHARE = 0.5


def _grid_to_text(grid: NDArray[np.uint8]) -> str:
    return f"{len(grid)} {base64.b64encode(grid.tobytes()).decode()}"


def _grid_from_text(stored: Any) -> NDArray[np.uint8]:
    if not isinstance(stored, str):
        return stored
    rows, cells = stored.split()
    return np.frombuffer(base64.b64decode(cells), np.uint8).reshape(int(rows), -1)


Grid = Annotated[NDArray[np.uint8], PlainValidator(_grid_from_text), PlainSerializer(_grid_to_text)]


class Detection(NamedTuple):
    """One detection: `strong` if its score reaches the threshold, `faint` if not even weak."""

    label: str
    score: float
    box: Box
    strong: bool = True
    model_id: str = ""
    faint: bool = False

    def against(self, min_score: float) -> "Detection":
        """The same detection, judged by that threshold."""
        return self._replace(
            strong=self.score >= min_score, faint=self.score < WEAK_SHARE * min_score
        )


@dataclass(slots=True)
class ScannedFrame:
    """A sampled frame. The stored scan holds every field but `features`.

    Attributes:
        time: Seconds into the video, or a still's position in its folder.
        size: Width and height.
        seen: Its detections.
        centre: Where the pipe recedes to, in pixels; None if the camera faces the wall.
        moved: Whether the picture has changed since the last inspected frame.
        cut: Whether it has nothing to do with the one before, as separate photographs often do.
        travel: Metres along the pipe with the counter's resets taken out. It is worked out for
            tracking, since it depends on the unit and the log.
        unseen: Why it could not be inspected.
        skipped: Why it did not need to be: the picture stood `still`, or it was `spared` between
            two that showed the same. Such a frame may not even have been decoded.
        advance: The picture's own travel since the frame before, in pipe radii, if measured.
        roll: Degrees that the pipe appears turned clockwise, if known.
        counter: What the distance counter showed, if it was read in this frame.
        features: The first model's grid, which is kept only until `novelty` has been made of it.
        novelty: [rows, columns] How unlike the rest of the pipe each part of the picture is, or
            0 on a caption or glare. None if the camera has not moved since a frame that has it.
        fingerprint: A checksum of the picture, by which another copy of the recording is known.
            It is 0 in the frames that not every scan decodes.
    """

    time: float
    size: Size
    seen: list[Detection] = field(default_factory=list)
    centre: Point | None = None
    moved: bool = True
    cut: bool = False
    travel: float | None = None
    unseen: str | None = None
    skipped: Literal["still", "spared"] | None = None
    advance: float | None = None
    roll: float | None = 0.0
    counter: Figure | None = None
    features: Annotated[Any, Field(exclude=True)] = None
    novelty: Grid | None = None
    fingerprint: int = 0


def progress_of(frames: Iterable[ScannedFrame]) -> PictureProgress:
    """The picture's own travel over all the sampled frames, in order."""
    return PictureProgress((frame.time, frame.advance) for frame in frames)
