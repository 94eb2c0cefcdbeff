"""Finding input files, and writing outputs so that nothing half-made looks finished."""

import hashlib
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from natsort import natsorted, ns

from sewerlens.core.contract import check_image_bytes
from sewerlens.core.drafts import draft_folder, replace_folder
from sewerlens.core.errors import ImageError, SewerLensError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mpg", ".mpeg", ".vob", ".mkv", ".webm", ".ts", ".mts"}
    | {".m2ts", ".asf", ".wmv", ".flv", ".dv", ".mxf", ".ogv", ".3gp", ".h264", ".h265"}
    | {".mpe", ".m1v", ".m2v", ".m2t", ".mod", ".tod", ".divx", ".qt", ".f4v", ".264", ".265"}
    | {".hevc"}
)

AnyPath = str | os.PathLike[str]

_MAX_TEXT_BYTES = 64 << 20


def as_paths(given: AnyPath | Iterable[AnyPath]) -> list[Path]:
    """One path, or several."""
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def find_files(folder: Path, suffixes: Collection[str] | None = None) -> Iterator[Path]:
    """Files below `folder` in natural order, leaving out hidden ones such as `._a.jpg`.

    A subfolder that cannot be listed is yielded itself, so that reading it reports the cause.
    """
    return _walk(folder, suffixes, frozenset())


def _walk(
    folder: Path, suffixes: Collection[str] | None, parents: frozenset[Path]
) -> Iterator[Path]:
    real = folder.resolve()
    if real in parents:  # A link back to a folder above.
        return
    try:
        with os.scandir(folder) as listing:
            entries = natsorted(listing, key=lambda entry: entry.name, alg=ns.IGNORECASE)
    except OSError:
        yield folder
        return
    for entry in entries:
        path = folder / entry.name
        if entry.name.startswith("."):
            continue
        if os.path.isdir(entry):  # Unlike the entry's own test, it survives a link to itself.
            yield from _walk(path, suffixes, parents | {real})
        elif (suffixes is None or path.suffix.lower() in suffixes) and not path.is_fifo():
            yield path  # A pipe would block its reader.


def read_image(path: Path) -> bytes:
    """An image file's bytes. One that is past the limit is refused without being read."""
    try:
        with path.open("rb") as file:
            check_image_bytes(os.fstat(file.fileno()).st_size)
            return file.read()
    except OSError as error:
        raise ImageError(str(error.strerror).lower()) from error


def file_hash(path: Path) -> str:
    """The SHA-256 of a file of any size."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_document(path: Path, failure: type[SewerLensError]) -> bytes:
    """A table's or JSON file's bytes, or `failure`: a video given by mistake is not read in."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise failure(f"{path}: {str(error.strerror).lower()}") from error
    if len(data) > _MAX_TEXT_BYTES:
        raise failure(f"{path} is over the limit of {_MAX_TEXT_BYTES >> 20} MB")
    return data


class UniqueNames:
    """Hands out paths that differ from each other, even where the file system ignores case."""

    def __init__(self, taken: Iterable[Path] = ()) -> None:
        self._taken = {str(path).casefold() for path in taken}

    def claim(self, wanted: Path) -> Path:
        """`wanted`, or else the first free one of `wanted-2`, `wanted-3` and so on."""
        path, number = wanted, 1
        while str(path).casefold() in self._taken:
            number += 1
            path = wanted.with_name(f"{wanted.name}-{number}")
        self._taken.add(str(path).casefold())
        return path


@contextmanager
def staged(target: Path, *, durable: bool = False) -> Iterator[Path]:
    """A hidden path near `target`, for a file or folder that takes its name once whole.

    A `durable` file is on the disk when the block ends, and so outlasts a power cut.
    """
    target = target.resolve()
    with draft_folder(target.parent, target) as folder:
        draft = folder / f"draft{target.suffix}"
        yield draft
        if durable:
            _flush(draft, os.O_RDWR)
        if draft.is_dir() and target.is_dir():
            replace_folder(draft, target)
        else:
            draft.replace(target)
    if durable and sys.platform != "win32":  # Windows cannot open a folder.
        for above in target.parents[:2]:  # The folder may be new too.
            _flush(above, os.O_RDONLY)


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
