"""Tells one footage from another by its bytes, whatever it is called and wherever it lies."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from sewerlens.core.errors import InputError
from sewerlens.core.files import file_hash
from sewerlens.core.versioned import short_hash
from sewerlens.survey.records.tracked import FootageSeen
from sewerlens.survey.scan.footage import FootageFiles, as_text
from sewerlens.video.parts import parts_of

Place = TypeVar("Place")

_FORMAT_1_LENGTH = 16
_FORMAT_1_BYTES = 1 << 20


def location_of(files: FootageFiles) -> str:
    """The footage's full path, the same through any link."""
    return as_text(os.path.realpath(files.path))


def stamp_of(files: FootageFiles) -> tuple[str, int]:
    """What changes whenever the files do, and their size in bytes."""
    stats = _of_each(files, os.stat)
    # A tool that repairs a file may put its old date back, but cannot do so for `st_ctime`.
    marks = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for stat in stats]
    return short_hash(repr(marks)), sum(mark[0] for mark in marks)


def identify(files: FootageFiles, known: Callable[[str], Iterable[FootageSeen]]) -> FootageSeen:
    """Reads every byte, unless the files are unchanged since one that is `known` at that place."""
    location, (stamp, size) = location_of(files), stamp_of(files)
    if unchanged := next((seen for seen in known(location) if seen.stamp == stamp), None):
        return unchanged

    # A report names its stills, so the same pictures under other names are another survey.
    contents = [*(as_text(path.name) for path in files.stills), *_of_each(files, file_hash)]
    whole = hashlib.sha256("\n".join(contents).encode()).hexdigest()[:32]
    return FootageSeen(hash=whole, location=location, size=size, stamp=stamp)


def look_up(files: FootageFiles, footage: FootageSeen, places: Mapping[str, Place]) -> Place | None:
    """The place with this footage's hash, or else with the digest that format 1 gave it."""
    if footage.hash in places or all(len(key) != _FORMAT_1_LENGTH for key in places):
        return places.get(footage.hash)
    return places.get(sampled_digest(files, _FORMAT_1_BYTES)[:_FORMAT_1_LENGTH])


def sampled_digest(files: FootageFiles, length: int) -> str:
    """A hash of each file's size, and of `length` bytes at its start, its middle and its end."""
    samples = _of_each(files, lambda path: _samples(path, length))
    return hashlib.sha256(b"".join(samples)).hexdigest()


def _samples(path: Path, length: int) -> bytes:
    size, samples = path.stat().st_size, b""
    with path.open("rb") as file:
        for start in sorted({0, size // 2, max(0, size - length)}):
            file.seek(start)
            samples += file.read(length) + str(size).encode()
    return samples


def _of_each(files: FootageFiles, read: Callable[[Path], Place]) -> list[Place]:
    """A still that cannot be read is left out here, and reported by the scan."""
    results = []
    for path in files.stills or parts_of(files.path):
        try:
            results.append(read(path))
        except OSError as error:
            if not files.stills:
                raise InputError(str(error.strerror).lower()) from error
    return results
