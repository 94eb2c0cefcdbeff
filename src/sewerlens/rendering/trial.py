"""Long rendered surveys with defects that no model knows, and with things that are no defects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from sewerlens.core.decoding import Pixels, Size
from sewerlens.rendering.artefacts import add_caption, add_drop, add_glare
from sewerlens.rendering.clip import Clip
from sewerlens.rendering.pipe import Defect, View
from sewerlens.rendering.textures import UNKNOWN_SPRITES

_METRES_FOR_EACH_DEFECT = 10
_METRES_FOR_EACH_STOP = 12
_STOP_SECONDS = 6
_CAPTIONS = ("GENERAL OBSERVATION", "WATER LEVEL 10 %", "MH 1041 > MH 1042", "Pipe joint, sound")


@dataclass(frozen=True)
class Trial(Clip):
    """A clip with `artefacts`: each is drawn from one time to another, in seconds."""

    artefacts: tuple[tuple[float, float, Callable[[Pixels], None]], ...] = ()

    def frames(self) -> Iterator[tuple[float, float, View]]:
        for time, distance, view in super().frames():
            for start, end, draw in self.artefacts:
                if start <= time < end:
                    draw(view.pixels)
            yield time, distance, view


def make_trial(seed: int, metres: float = 50, size: Size = (416, 312), rate: int = 2) -> Trial:
    """A weathered pipe, travelled at an uneven speed, with stops, captions, glare and a drop."""
    rng = np.random.default_rng(seed)
    labels = list(UNKNOWN_SPRITES)
    defects = []
    for index in range(int(metres // _METRES_FOR_EACH_DEFECT)):
        label = labels[(seed + index) % len(labels)]
        distance = _METRES_FOR_EACH_DEFECT * (index + rng.uniform(0.2, 0.9))
        defects.append(Defect(label, distance, 6 if label == "rat" else rng.uniform(8, 16) % 12))

    def place() -> tuple[float, float]:
        angle = rng.uniform(0, 2 * np.pi)
        return float(0.5 + 0.28 * np.cos(angle)), float(0.5 + 0.3 * np.sin(angle))

    def caption() -> Callable[[Pixels], None]:
        corner = (rng.uniform(0.05, 0.35), rng.uniform(0.2, 0.85))
        return partial(add_caption, text=str(rng.choice(_CAPTIONS)), place=corner)

    route = [(0.0, 0.0, 0.0)]
    artefacts = []
    time, speed = 0.0, rng.uniform(0.12, 0.25)
    for distance in range(1, round(metres) + 1):
        time += 1 / (speed * rng.uniform(0.8, 1.25))
        route.append((time, distance, rng.normal(0, 3)))
        if distance % _METRES_FOR_EACH_STOP == 0:
            artefacts.append((time + 2, time + _STOP_SECONDS + rng.uniform(-1, 2), caption()))
            time += _STOP_SECONDS
            route.append((time, *route[-1][1:]))
    for seconds, draw in (
        (3, caption()),
        (2, partial(add_glare, place=place())),
        (5, partial(add_glare, place=place())),
        (rng.uniform(8, 40), partial(add_drop, place=place())),
    ):
        start = rng.uniform(0, time - seconds)
        artefacts.append((start, start + seconds, draw))
    return Trial(
        tuple(defects), tuple(route), size, rate, seed, weathered=True, artefacts=tuple(artefacts)
    )
