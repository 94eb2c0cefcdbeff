"""Matches files with the names that a sheet gives them, without going through the sheet."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

_Parts = tuple[str, ...]

_FULL_PATH = re.compile(r"[\\/]|[A-Za-z]:")


class FileNames:
    """A name matches the file whose path ends with it, in any case, with or without its suffix.

    A full path may be another machine's, so its end is enough, unless it leads elsewhere here.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending: dict[_Parts, list[str]] = defaultdict(list)
        for name in dict.fromkeys(names):
            parts = _parts(name)
            for start in range(len(parts)) if _FULL_PATH.match(name) else (0,):
                self._by_ending[parts[start:]].append(name)

    def matching(self, path: Path) -> list[str]:
        """The names that share the longest ending with the path. More than one is a doubt."""
        full = Path(os.path.abspath(path))
        own = _parts(str(full))
        bare = own if full.is_dir() else (*own[:-1], PurePosixPath(own[-1]).stem)
        for length in range(len(own), 0, -1):
            endings = dict.fromkeys((own[-length:], bare[-length:]))
            names = [name for ending in endings for name in self._by_ending.get(ending, ())]
            if names := [name for name in names if not _leads_elsewhere(name, full, length)]:
                return names
        return []


def _leads_elsewhere(name: str, path: Path, shared: int) -> bool:
    """Whether the folder at which the two part ways is here too, as `north` is beside `south`."""
    folders = PurePosixPath(name.replace("\\", "/")).parts
    return len(_parts(name)) > shared and (
        shared < len(path.parents) and (path.parents[shared] / folders[-shared - 1]).is_dir()
    )


def _parts(name: str) -> _Parts:
    plain = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return tuple(part for part in plain.split("/") if part not in ("", ".", ".."))
