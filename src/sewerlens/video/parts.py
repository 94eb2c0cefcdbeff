"""A video that is stored as several files: a DVD's title, which is cut at every gigabyte."""

import bisect
import io
import itertools
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_TITLE_PART = re.compile(r"(VTS_\d\d_)[1-9]\.VOB", re.IGNORECASE)
_MENU = re.compile(r"(VIDEO_TS|VTS_\d\d_0)\.VOB", re.IGNORECASE)


def parts_of(path: Path) -> list[Path]:
    """The files of the video that `path` belongs to, in order; for most videos, itself."""
    title = _TITLE_PART.fullmatch(path.name)
    if not (title and os.path.exists(path)):
        return [path]
    parts = path.parent.glob("".join(f"[{sign.lower()}{sign.upper()}]" for sign in title[1]) + "*")
    named = (part for part in parts if _TITLE_PART.fullmatch(part.name))
    return sorted(named, key=lambda part: part.name.lower()) or [path]


def is_dvd_menu(path: Path) -> bool:
    """Whether the file has the name of a disc's or a title's menu."""
    return bool(_MENU.fullmatch(path.name))


class JoinedFiles(io.RawIOBase):
    """Reads files as if they were one."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths
        self._starts = [0, *itertools.accumulate(path.stat().st_size for path in paths)]
        self._position = 0
        self.size = self._starts[-1]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._position >= self.size:
            return 0
        index = bisect.bisect_right(self._starts, self._position) - 1
        with self._paths[index].open("rb") as file:
            file.seek(self._position - self._starts[index])
            count = file.readinto(buffer)
        self._position += count
        return count


def read_bytes(path: Path, start: int, count: int) -> bytes:
    """Up to `count` bytes of the whole video, from `start`; a negative one counts from its end."""
    joined = JoinedFiles(parts_of(path))
    joined.seek(start, os.SEEK_END if start < 0 else os.SEEK_SET)
    return io.BufferedReader(joined).read(count)
