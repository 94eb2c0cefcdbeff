"""A rendered survey: a crawler's trip along a pipe, with a burnt-in distance counter."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sewerlens.core.decoding import Pixels, Size
from sewerlens.rendering.artefacts import add_caption
from sewerlens.rendering.pipe import Defect, Pipe, View
from sewerlens.rendering.textures import Look
from sewerlens.video.writer import VideoWriter


@dataclass(frozen=True)
class Clip:
    """`route` holds (seconds, metres, degrees of pan); the camera moves evenly between them."""

    defects: tuple[Defect, ...]
    route: tuple[tuple[float, float, float], ...]
    size: Size = (640, 480)
    rate: int = 10
    seed: int = 0
    weathered: bool = False
    look: Look = "plain"

    def frames(self) -> Iterator[tuple[float, float, View]]:
        """Each frame's time, the camera's distance, and the view with its truth."""
        pipe = Pipe(self.defects, self.size, self.seed, weathered=self.weathered, look=self.look)
        times, distances, pans = zip(*self.route, strict=True)
        for index in range(round(times[-1] * self.rate)):
            time = index / self.rate
            distance = float(np.interp(time, times, distances))
            view = pipe.view(distance, float(np.interp(time, times, pans)))
            burn_in(view.pixels, distance)
            yield time, distance, view

    def write(self, path: Path) -> None:
        """Save as an H.264 video."""
        with VideoWriter(path, self.rate) as writer:
            for time, _, view in self.frames():
                writer.add(view.pixels, time)


def burn_in(pixels: Pixels, distance: float) -> None:
    """Write the counter, and a mark that keeps the picture from passing as a real survey."""
    add_caption(pixels, "RENDERED CLIP", (0.04, 0.08))
    add_caption(pixels, f"{distance:.2f} m", (0.76, 0.95))


DEMO = Clip(
    defects=(
        Defect("roots", 1.1, clock=11),
        Defect("open_joint", 2.0),
        Defect("rupture", 2.9, clock=2),
        Defect("obstacle", 3.8),
        Defect("deposit", 4.7, length=1.0),
    ),
    route=((0, 0, 0), (9, 2.55, 0), (11, 2.55, 0), (24, 6.2, 0)),
)
