"""The files that a user's inputs stand for."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sewerlens.core.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, find_files

# Marks the pictures that `detect` writes, so that they never replace a user's or get read back.
ANNOTATED_SUFFIX = ".boxes.jpg"
# Pictures that cannot be read are still taken from a folder, to be reported and not passed over.
STILL_SUFFIXES = IMAGE_SUFFIXES | {".heic", ".heif", ".avif", ".jxl", ".jp2"}


@dataclass(frozen=True)
class Source:
    """A file to read. `name` is its path below the folder that the user gave, or its own name."""

    path: Path
    name: Path

    @property
    def is_video(self) -> bool:
        """By suffix. Any other file is sent as an image, and told by its content."""
        return self.path.suffix.lower() in VIDEO_SUFFIXES


def find_sources(inputs: Iterable[Path]) -> list[Source]:
    """Files as given, and each folder's images and videos; a folder with none stands for itself."""
    sources = []
    for given in inputs:
        found = find_files(given, STILL_SUFFIXES | VIDEO_SUFFIXES) if given.is_dir() else []
        below = [
            Source(path, path.relative_to(given))
            for path in found
            if not path.name.endswith(ANNOTATED_SUFFIX)
        ]
        sources += below or [Source(given, Path(given.name))]
    return sources
