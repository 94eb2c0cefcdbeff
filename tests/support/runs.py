"""Runs made of records alone: detections, the camera's direction and grids of novelty."""

import numpy as np

from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.records import ModelUsed
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.tracking.run import Observer, observe_run

SIZE, AHEAD = (320, 240), (160, 120)
WHOLE = (0, 0, 320, 240)
CODES = {"crack": "BAB", "open_joint": "BAJ", "roots": "BBA", "lateral": "BCA", "manhole": "BCE"}
MODEL = ModelUsed(
    name="model",
    model_id="m",
    precision="int8",
    classes=CODES,
    kinds={label: "feature" if code[1] == "C" else "defect" for label, code in CODES.items()},
    min_score=0.3,
    licence="",
)


def box(label, corners, score=0.6):
    return Detection(label, score, corners, model_id="m")


def step(*seen, metres=0.2, centre=AHEAD, novel=None, height=170):
    """A second of a run. `novel` is a box in which the picture is unlike the pipe."""
    return list(seen), metres, centre, novel, height


def plain(seconds, metres=0.2):
    return [step(metres=metres)] * seconds


def frames_of(steps, *, counter=True, compared=True):
    rng = np.random.default_rng(0)
    frames, travel = [], 0.0
    for time, (seen, metres, centre, novel, height) in enumerate(steps):
        travel += metres
        grid = rng.normal(80, 8, (15, 20))
        if novel:
            x1, y1, x2, y2 = (corner // 16 for corner in novel)
            grid[y1:y2, x1:x2] = height
        frame = ScannedFrame(time, SIZE, seen, centre, travel=travel if counter else None)
        frame.novelty = grid.astype(np.uint8) if compared else None
        frames.append(frame)
    return frames


def observed(steps, **options):
    frames = frames_of(steps, **options)
    readings = [(frame.time, frame.travel) for frame in frames if frame.travel is not None]
    return observe_run(frames, Observer((MODEL,), "", {}, Odometer(readings, "m")), 1).observations
