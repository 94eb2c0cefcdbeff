"""The frames that benchmarks send: a user's own, or rendered ones."""

import tempfile
from pathlib import Path

from sewerlens.core.errors import UsageError
from sewerlens.core.files import IMAGE_SUFFIXES, find_files, read_image

PAL = (720, 576)

_RENDERED = 24
_MOST = 500


def load_frames(folder: Path | None) -> list[bytes]:
    """The first images below `folder`, encoded as they are; without one, rendered PAL JPEGs."""
    if folder is None:
        from sewerlens.rendering.stills import render_stills

        with tempfile.TemporaryDirectory() as scratch:
            render_stills(Path(scratch), _RENDERED, ["obstacle", "roots", "deposit"], 0, PAL)
            return load_frames(Path(scratch))
    paths = list(find_files(folder, IMAGE_SUFFIXES)) if folder.is_dir() else []
    if not paths:
        raise UsageError(f"{folder}: not a folder with images")
    return [read_image(path) for path in paths[:_MOST]]
