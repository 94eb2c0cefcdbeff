"""Finds the pictures that entries name, and copies them beside an output."""

import hashlib
from pathlib import Path

from sewerlens.core.errors import ImageError
from sewerlens.core.files import IMAGE_SUFFIXES, read_image, staged


def read_photo(folder: Path | None, name: str | None) -> bytes | None:
    """None unless it is a picture inside the folder, since the name comes from outside."""
    if not folder or not name or Path(name).suffix.lower() not in IMAGE_SUFFIXES:
        return None
    try:
        path = folder / name.replace("\\", "/")
        # A log often comes without its photos, and resolving a path is slow.
        is_inside = path.is_file() and (path := path.resolve()).is_relative_to(folder.resolve())
        return read_image(path) if is_inside else None
    except (ImageError, OSError, RuntimeError, ValueError):
        return None


def name_for(photo: bytes, original: str) -> str:
    """Named by its contents, so that it never replaces another file."""
    return hashlib.sha256(photo).hexdigest()[:16] + Path(original).suffix.lower()


def copy_photo(photo: bytes, target: Path) -> None:
    """`target` has the name that `name_for` gave."""
    if not target.exists():
        with staged(target) as draft:
            draft.write_bytes(photo)
