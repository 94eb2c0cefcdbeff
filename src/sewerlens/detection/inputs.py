"""The files that a user's inputs stand for."""

import errno
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from sewerlens.core.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, find_files
from sewerlens.video.parts import is_dvd_menu, parts_of

# Marks the pictures that `detect` writes, so that they never replace a user's or get read back.
ANNOTATED_SUFFIX = ".boxes.jpg"
# Pictures that cannot be read are still taken from a folder, to be reported and not passed over.
STILL_SUFFIXES = IMAGE_SUFFIXES | {".heic", ".heif", ".avif", ".jxl", ".jp2"}

# Smaller files are not opened to see what they hold: a dataset has thousands of them.
_SMALLEST_VIDEO_BYTES = 8 << 10
_LARGE_BYTES = 256 << 10


@dataclass(frozen=True)
class Source:
    """A file to read. `name` is its path below the folder that the user gave, or its own name.

    Any file that is no video is sent as an image, and told by its content.
    """

    path: Path
    name: Path
    is_video: bool = False


def find_sources(
    inputs: Iterable[Path], on_passed_over: Callable[[Source], object] = lambda source: None
) -> list[Source]:
    """Files as given, and each folder's images and videos; a folder with none stands for itself.

    A DVD's title is one video, under the name of its first file. `on_passed_over` is called with
    each other file in a folder that is large enough to be footage in some unknown format.
    """
    sources, titles = [], set()
    for given in inputs:
        found = _in_folder(given, on_passed_over) if os.path.isdir(given) else []
        for source in found or [Source(given, Path(given.name), _is_video(given))]:
            first, *others = parts_of(source.path)
            if not others:
                sources.append(source)
            elif first not in titles:
                titles.add(first)
                sources.append(Source(first, source.name.with_name(first.name), is_video=True))
    return sources


def passed_over_note(source: Source) -> str:
    """What to tell the user of a large file that was left out."""
    kind = "a DVD menu" if is_dvd_menu(source.path) else "no picture or video in a known format"
    return f"{source.path}: passed over, as {kind}"


def _in_folder(folder: Path, on_passed_over: Callable[[Source], object]) -> list[Source]:
    sources = []
    for path in find_files(folder):
        if path.name.endswith(ANNOTATED_SUFFIX):
            continue
        source = Source(path, path.relative_to(folder), not is_dvd_menu(path) and _is_video(path))
        # A folder that cannot be listed is kept too, so that reading it reports the cause.
        if source.is_video or path.suffix.lower() in STILL_SUFFIXES or os.path.isdir(path):
            sources.append(source)
        elif os.path.exists(path) and path.stat().st_size >= _LARGE_BYTES:
            on_passed_over(source)
    return sources


def _is_video(path: Path) -> bool:
    """By content, but a file that is named as a video is one, even if it is too damaged to tell."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES or suffix in STILL_SUFFIXES:
        return suffix in VIDEO_SUFFIXES
    try:
        size = path.stat().st_size
    except OSError as error:
        return error.errno == errno.ELOOP  # A link to itself, which may stand for any footage.
    if size < _SMALLEST_VIDEO_BYTES or not path.is_file() or not find_spec("av"):
        return False
    from sewerlens.video.container import holds_video

    return holds_video(path)
