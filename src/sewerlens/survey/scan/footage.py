"""A survey's pictures, whether from a video or from a folder of stills."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sewerlens.core.decoding import decode
from sewerlens.core.errors import ImageError
from sewerlens.core.files import read_image
from sewerlens.core.pipeline import read_ahead
from sewerlens.survey.records import Stretch
from sewerlens.survey.scan.pacing import Sample, take_samples
from sewerlens.survey.scan.stills import Still
from sewerlens.video.reader import VideoReader

_DECODED_AHEAD = 6


@dataclass(frozen=True)
class FootageFiles:
    """One survey: the video at `path`, or those `stills` of the folder at `path`.

    `typed` is the path as the user gave it, where that differs, as on a worker of a cluster.
    """

    path: Path
    stills: tuple[Path, ...] = ()
    typed: str = ""

    @property
    def source(self) -> str:
        """Its name in records and messages."""
        return as_text(self.typed or self.path)


class Footage(ABC):
    """Read once with `samples`; after that, the rest tells what was missed."""

    @abstractmethod
    def samples(self, rate: float) -> Generator[Sample, None, None]:
        """The frames to inspect, in order."""

    @abstractmethod
    def unread(self) -> list[Stretch]:
        """What could not be read."""

    @abstractmethod
    def fault(self) -> str | None:
        """One line on what could not be read."""


class VideoFootage(Footage):
    """A video, decoded a little ahead on a thread of its own."""

    def __init__(self, reader: VideoReader) -> None:
        self.reader = reader

    def samples(self, rate: float) -> Generator[Sample, None, None]:
        return read_ahead(take_samples(self.reader, rate), _DECODED_AHEAD)

    def unread(self) -> list[Stretch]:
        return [
            Stretch(reason="damaged or missing", start_time=round(start, 3), end_time=round(end, 3))
            for start, end in self.reader.gaps
        ]

    def fault(self) -> str | None:
        error = self.reader.fault()
        return str(error) if error else None


class StillsFootage(Footage):
    """Stills in natural order. Each one's position stands in for its time."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self._unread: list[Stretch] = []

    def samples(self, rate: float) -> Generator[Sample, None, None]:
        for position, path in enumerate(self.paths):
            try:
                yield Sample(Still(position, decode(read_image(path)).pixels))
            except ImageError as error:
                self._unread.append(Stretch(reason=str(error), image=self.name(position)))

    def name(self, position: float) -> str:
        """A still's file name."""
        return as_text(self.paths[round(position)].name)

    def unread(self) -> list[Stretch]:
        return self._unread

    def fault(self) -> str | None:
        return "; ".join(f"{gap.image}: {gap.reason}" for gap in self._unread) or None


def as_text(path: Path | str) -> str:
    """A path as valid Unicode, even if its name is in some older encoding."""
    return str(path).encode(errors="surrogateescape").decode(errors="replace")
