"""Keeps what is slow to make, such as a compiled graph, from one command to the next."""

import contextlib
import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

_MOST_BYTES = 1 << 30
_DIGEST_BYTES = 32
_OTHERS_MAY_WRITE = 0o022


def cache_home() -> Path:
    """This user's folder for what can be made again."""
    named = Path(os.getenv("XDG_CACHE_HOME", ""))
    return Path(named if named.is_absolute() else os.path.expanduser("~/.cache"), "sewerlens")


def cached(key: object, make: Callable[[], bytes]) -> bytes:
    """What `make` gave for the same `key`, which is JSON and must name all of its inputs.

    An entry that is damaged, or that another user could have written, is made again. Where nothing
    can be written, it is made every time.
    """
    path = cache_home() / "startup" / entry_name(key)
    if not path.is_absolute():  # A user with no home must not get a folder named `~`.
        return make()
    with contextlib.suppress(OSError):
        if _is_private(path) and (content := read_entry(path)):
            with contextlib.suppress(OSError):
                os.utime(path)  # The entries that were used longest ago go first.
            return content
    content = make()
    with contextlib.suppress(OSError):
        _store(path, content)
    return content


def entry_name(key: object) -> str:
    """A file's name for a JSON key."""
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


def write_entry(path: Path, content: bytes) -> None:
    """Write the content after its hash."""
    with path.open("wb") as file:
        file.writelines((hashlib.sha256(content).digest(), content))


def read_entry(path: Path) -> bytes:
    """Nothing if the entry is damaged: inference engines trust the bytes that they are given."""
    with path.open("rb", buffering=0) as file:
        digest, content = file.read(_DIGEST_BYTES), file.readall()
    return content if hashlib.sha256(content).digest() == digest else b""


def _is_private(path: Path) -> bool:
    """An entry may hold code. Windows has no such bits, and keeps a user's home private."""
    return sys.platform == "win32" or all(
        status.st_uid == os.getuid() and not status.st_mode & _OTHERS_MAY_WRITE
        for status in (path.parent.stat(), path.stat())
    )


def _store(path: Path, content: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=path.parent)
    os.close(handle)
    try:
        write_entry(Path(draft), content)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    _trim(path.parent)


def _trim(folder: Path) -> None:
    """Other processes may rename and remove entries meanwhile."""
    entries, total = [], 0
    for path in folder.iterdir():
        with contextlib.suppress(OSError):
            entries.append((path.stat(), path))
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > _MOST_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()
