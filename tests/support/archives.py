"""Videos of a few tiny frames, for tests that need many surveys and no particular finding."""

import functools

import numpy as np

from sewerlens.rendering.clip import Clip
from sewerlens.rendering.pipe import Defect
from support.videos import write_video


@functools.cache
def _frames():
    clip = Clip((Defect("obstacle", 0.6),), ((0, 0.1, 0), (2, 0.4, 0)), (160, 120), rate=2)
    return [frame.pixels for _, _, frame in clip.frames()]


def tiny_video(path, number):
    """Each `number` gives other pictures. Beside it goes a log, which spares reading a counter."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (path.parent / "log.csv").write_text("time,distance (m)\n0,0.1\n2,0.4\n")
    mark = np.zeros((120, 160, 3), np.uint8)
    mark[:12, 3 * number : 3 * number + 12] = 255
    return write_video(path, [frame | mark for frame in _frames()], rate=2)


def write_sheet(folder, pipes):
    """A sheet in that folder of tiny videos, with a row for each (file, pipe id)."""
    rows = "".join(f"{file},{pipe},log.csv\n" for file, pipe in dict(pipes).items())
    (folder / "sheet.csv").write_text(f"file,pipe_id,distance_log\n{rows}")
    return folder / "sheet.csv"
