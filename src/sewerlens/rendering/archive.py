"""A rendered archive: surveys of ribbed plastic pipe, with the log that an operator would keep."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from sewerlens.core.catalogue import look_up
from sewerlens.rendering.artefacts import add_caption
from sewerlens.rendering.pipe import Defect
from sewerlens.rendering.textures import SPRITES
from sewerlens.rendering.trial import Trial

LOG = "log.csv"

_SIZE, _RATE = (416, 312), 3
_DEFECTS, _METRES_FOR_EACH = 4, 4.0
_METRES_A_SECOND = 0.3
# The operator stops this far short of a defect, logs the counter, and types a caption.
_STOP_METRES, _STOP_SECONDS = 0.3, 2.0
_CODES = {"open_joint": "BAJ A"}


def make_survey(seed: int) -> Trial:
    """One pipe. Any five in a row have each kind of defect equally often."""
    rng = np.random.default_rng(seed)
    labels = [list(SPRITES)[(seed + index) % len(SPRITES)] for index in rng.permutation(_DEFECTS)]
    defects, captions, route = [], [], [(0.0, 0.0, 0.0)]

    def drive_to(distance: float) -> float:
        speed = _METRES_A_SECOND * rng.uniform(0.85, 1.15)
        route.append((route[-1][0] + (distance - route[-1][1]) / speed, distance, rng.normal(0, 2)))
        return route[-1][0]

    for index, label in enumerate(labels):
        distance = round(_METRES_FOR_EACH * (index + rng.uniform(0.4, 0.7)), 1)
        clock = 6 if label == "obstacle" else rng.uniform(8, 16) % 12
        length = round(rng.uniform(0.8, 1.4), 1) if label == "deposit" else 0
        defects.append(Defect(label, distance, clock, length))
        time = drive_to(distance - _STOP_METRES)
        route.append((time + _STOP_SECONDS, *route[-1][1:]))
        caption = partial(add_caption, text=label.replace("_", " ").upper(), place=(0.04, 0.17))
        captions.append((time, time + _STOP_SECONDS, caption))
    drive_to(_METRES_FOR_EACH * _DEFECTS + 1)
    return Trial(
        *(tuple(defects), tuple(route), _SIZE, _RATE, seed),
        weathered=True,
        look="ribbed",
        artefacts=tuple(captions),
    )


def write_archive(folder: Path, count: int, first: int = 1) -> Iterator[Path]:
    """Write each video, named after its pipe, and then the log. It has distances but no times."""
    rows = []
    for seed in range(first, first + count):
        survey, pipe = make_survey(seed), f"P{seed:03}"
        survey.write(path := folder / f"{pipe}.mp4")
        for defect in survey.defects:
            known = look_up(defect.label)
            code = _CODES.get(defect.label, known.code if known else "")
            start = defect.distance - _STOP_METRES
            end = f"{start + defect.length:.1f}" if defect.length else ""
            rows.append((path.name, pipe, "m", f"{start:.1f}", end, code))
        yield path
    with (folder / LOG).open("w", newline="") as file:
        header = ("video", "pipe_id", "unit", "distance", "end_distance", "code")
        csv.writer(file).writerows([header, *rows])
