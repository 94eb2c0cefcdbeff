"""The scan as it is kept with a report, so that only new footage or models need a server."""

import gzip
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from sewerlens.core.manifest import Record
from sewerlens.core.versioned import short_hash
from sewerlens.survey.distance.progress import PictureProgress
from sewerlens.survey.records import ModelUsed, Stretch
from sewerlens.survey.scan.frames import ScannedFrame, progress_of

# Raised when a scan of the same footage would now hold something else.
SAMPLING_VERSION = 4
# A scan serves every threshold from here up.
LOWEST_SCORE = 0.05


class Sampling(Record):
    """How frames are taken, and the lowest score that is kept."""

    fps: float
    lowest_score: float = LOWEST_SCORE
    version: int = SAMPLING_VERSION

    def serves(self, wanted: "Sampling") -> bool:
        """Whether a scan that was made in this way holds all that `wanted` would."""
        is_alike = (self.fps, self.version) == (wanted.fps, wanted.version)
        return is_alike and self.lowest_score <= wanted.lowest_score


class CounterSearch(Record):
    """That the distance counter was looked for: in `region`, or else in the whole picture."""

    region: tuple[int, int, int, int] | None = None


def scan_id(
    footage_hash: str,
    models: Iterable[ModelUsed],
    sampling: Sampling,
    counter: CounterSearch | None,
) -> str:
    """Equal for two scans of the same footage that were made in the same way."""
    weights = [(model.model_id, model.precision) for model in models]
    making = (footage_hash, weights, sampling.fps, sampling.version, counter)
    return short_hash(repr(making))


class Scan(Record):
    """Everything that was learned from the pixels.

    Attributes:
        footage_hash: Of all the footage's bytes.
        models: Each with its own threshold, by which detections are `strong` or `faint` here.
        counter: None if a log made reading the counter needless.
        counter_doubt: Why no frame has a reading of it.
        frames: Every sampled frame, in order.
        filmstrip: The times of the frames in which a reviewer can mark what was missed.
        end_time: Of the last frame that could be read; None for stills.
        images: The stills' names, by position.
        unread: What was damaged or missing, which `fault` sums up.
        notes: What the user should know, though nothing failed.
        has_features: Whether the model gave what `ScannedFrame.novelty` is made from.
    """

    format_version: Literal[1] = 1
    footage_hash: str = ""
    models: tuple[ModelUsed, ...]
    sampling: Sampling
    counter: CounterSearch | None = None
    counter_doubt: str | None = None
    frames: list[ScannedFrame]
    filmstrip: tuple[float, ...] = ()
    end_time: float | None = None
    images: tuple[str, ...] = ()
    unread: tuple[Stretch, ...] = ()
    fault: str | None = None
    notes: tuple[str, ...] = ()
    has_features: bool = False

    @property
    def inspected(self) -> list[ScannedFrame]:
        """The frames that the models saw."""
        return [frame for frame in self.frames if not (frame.unseen or frame.skipped)]

    @property
    def progress(self) -> PictureProgress:
        """The camera's travel as the picture shows it."""
        return progress_of(self.frames)

    @property
    def is_stills(self) -> bool:
        """Whether its times are only positions in a folder."""
        return self.end_time is None

    def moment(self, time: float) -> tuple[float | None, str | None]:
        """A frame's time in a video, or its name as a still."""
        return (None, self.images[round(time)]) if self.is_stills else (round(time, 3), None)

    def save(self, path: Path) -> None:
        """As compressed JSON. The same scan always gives the same bytes."""
        path.write_bytes(gzip.compress(self.model_dump_json().encode(), 3, mtime=0))

    @classmethod
    def load(cls, path: Path) -> "Scan | None":
        """None if there is none that can be read. It holds nobody's work, and can be made again."""
        try:
            return cls.model_validate_json(gzip.decompress(path.read_bytes()))
        except (OSError, EOFError, zlib.error, ValidationError):
            return None
