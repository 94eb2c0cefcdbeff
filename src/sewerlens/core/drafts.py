"""Hidden folders for unfinished output. What a killed command leaves, the next one clears."""

import contextlib
import ctypes
import errno
import functools
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

_PREFIX = ".partial-"
_LOCK = "lock"
_REPLACED = "replaced"
# A folder is locked a moment after it is made; one that still is not was killed in between.
_UNCLAIMED_SECONDS = 3600
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextlib.contextmanager
def draft_folder(parent: Path, meant_for: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, removed when the block ends. A full disk names `meant_for`."""
    parent.mkdir(parents=True, exist_ok=True)
    _clear_once(parent.resolve())
    folder = parent / f"{_PREFIX}{secrets.token_hex(4)}"
    try:
        folder.mkdir()
        # Unlike a process id, a lock also means something to another container or host.
        with (folder / _LOCK).open("wb") as lock:
            _take(lock.fileno())
            lock.truncate(1)
            yield folder
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, os.strerror(error.errno), str(meant_for)) from error
        raise
    finally:
        _discard(folder)


def is_in_use(folder: Path) -> bool:
    """Whether this `draft_folder` is there, and a process on some machine still holds it."""
    try:
        return not _is_abandoned(folder)
    except OSError:
        return False


def clear_abandoned(parent: Path) -> None:
    """Remove the `draft_folder`s that killed processes have left there."""
    for folder in parent.glob(_PREFIX + "[0-9a-f]" * 8):
        with contextlib.suppress(OSError):
            if _is_abandoned(folder):
                _discard(folder)


def replace_folder(draft: Path, target: Path) -> None:
    """Put a folder from inside a `draft_folder` in place of one that has contents."""
    exchange = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    paths = (_AT_FDCWD, bytes(draft), _AT_FDCWD, bytes(target))
    if exchange and exchange(*paths, _RENAME_EXCHANGE) == 0:
        return
    # Other systems, and network drives, need two moves. `_discard` undoes a lone first one.
    (draft.parent / _REPLACED).mkdir()
    target.rename(draft.parent / _REPLACED / target.name)
    draft.rename(target)


@functools.cache  # Once for each folder, since it may be getting thousands of pictures.
def _clear_once(parent: Path) -> None:
    clear_abandoned(parent)


def _is_abandoned(folder: Path) -> bool:
    path = folder / _LOCK
    if not (path.exists() and path.stat().st_size):
        return time.time() - folder.stat().st_mtime > _UNCLAIMED_SECONDS
    with path.open("r+b") as lock:
        return _take(lock.fileno())


def _take(file: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _discard(folder: Path) -> None:
    for replaced in folder.glob(f"{_REPLACED}/*"):
        if not os.path.lexists(folder.parent / replaced.name):
            replaced.rename(folder.parent / replaced.name)
    shutil.rmtree(folder, ignore_errors=True)
