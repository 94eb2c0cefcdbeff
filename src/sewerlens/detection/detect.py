"""Images and sampled video frames to detections, in order."""

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sewerlens.client.client import Client
from sewerlens.core.decoding import Pixels
from sewerlens.core.detections import Detections
from sewerlens.core.errors import InputError, MissingExtraError, SewerLensError
from sewerlens.core.extras import require
from sewerlens.detection.inputs import Source


@dataclass(frozen=True, eq=False)
class Finding:
    """The detections in one image, or in a video's frame at `time`, whose `pixels` are kept.

    A `blank` frame shows no pipe, so having no detections says nothing about the pipe.
    """

    source: Source
    detections: Detections
    time: float | None = None
    pixels: Pixels | None = None
    blank: bool = False

    def to_dict(self) -> dict[str, Any]:
        """The line that `detect --json` prints."""
        line: dict[str, Any] = {"source": str(self.source.path)}
        if self.time is not None:
            line["time"] = round(self.time, 3)
        if self.blank:
            line["blank"] = True
        return line | self.detections.to_dict()


@dataclass(frozen=True)
class Failure:
    """A file, or part of a video, that was not inspected."""

    source: Source
    error: SewerLensError

    def to_dict(self) -> dict[str, Any]:
        """The line that `detect --json` prints."""
        return {"source": str(self.source.path), "error": str(self.error)}


def detect_sources(
    client: Client, sources: Iterable[Source], rate: float, min_score: float | None = None
) -> Iterator[Finding | Failure]:
    """Go through every source; one that fails does not stop the rest.

    Args:
        client: The server to ask.
        sources: Image and video files.
        rate: Frames to take from each second of video; 0 takes all.
        min_score: The lowest score to report; by default the model's own.
    """
    for is_video, group in itertools.groupby(sources, lambda source: source.is_video):
        if not is_video:
            yield from _detect_images(client, list(group), min_score)
            continue
        for source in group:
            try:
                yield from _detect_video(client, source, rate, min_score)
            except (InputError, MissingExtraError) as error:
                yield Failure(source, error)


def _detect_images(
    client: Client, sources: list[Source], min_score: float | None
) -> Iterator[Finding | Failure]:
    results = client.detect_many((source.path for source in sources), min_score)
    for source, result in zip(sources, results, strict=True):
        if result.error is None:
            yield Finding(source, result.detections)
        elif os.path.isdir(source.path) and os.access(source.path, os.R_OK):
            yield Failure(source, InputError("no images or videos in this folder"))
        else:
            yield Failure(source, result.error)


def _detect_video(
    client: Client, source: Source, rate: float, min_score: float | None
) -> Iterator[Finding]:
    require("survey", "Reading video")
    from sewerlens.video.picture import thumbnail
    from sewerlens.video.reader import VideoReader
    from sewerlens.video.visibility import why_unseen

    with VideoReader(source.path) as video:
        for frame, result in client.detect_each(
            video.frames(rate), lambda one: one.pixels, min_score
        ):
            blank = not result.detections and bool(why_unseen(thumbnail(frame.pixels)))
            yield Finding(source, result.detections, frame.time, frame.pixels, blank)
        if fault := video.fault():
            raise fault
