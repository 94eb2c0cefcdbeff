"""How side_by_side.py drives a peer. It needs nothing but Python, to suit any environment.

The peer prints its settings' names. Then, for each line `[name, seconds]`, it prints a `Timing`.
"""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from typing import NamedTuple

# Libraries print as they please, even on import, so the answers have a descriptor of their own.
ANSWERS_VARIABLE = "PEER_ANSWERS"


class Step(NamedTuple):
    """Some frames done, the boxes found in them, and the seconds that each stage took."""

    frames: int
    boxes: int
    stages: Mapping[str, float] = {}


class Timing(NamedTuple):
    """Frames a second, boxes a frame, and each stage's milliseconds a frame."""

    rate: float
    boxes: float
    stages: dict[str, float]


Steps = Generator[Step, None, None]


def published_canvas(canvas: tuple[int, int]) -> tuple[int, int]:
    """YOLOX's authors run every frame on a square. A size that they never used stays as it is."""
    side = max(canvas)
    return (side, side) if side in (416, 640) else canvas


def measure(steps: Steps, seconds: float, warm_up: int = 2) -> Timing:
    """Follow an endless job for that long, after its first steps."""
    frames, boxes = 0, 0
    stages: Counter[str] = Counter()
    with closing(steps):
        for _ in range(warm_up):
            next(steps)
        started = time.perf_counter()
        for step in steps:
            frames, boxes = frames + step.frames, boxes + step.boxes
            stages.update(step.stages)
            if (taken := time.perf_counter() - started) >= seconds:
                break
    each = {name: 1000 * total / frames for name, total in stages.items()}
    return Timing(frames / taken, boxes / frames, each)


def answer(prepare: Callable[[], Mapping[str, Callable[[], Steps]]]) -> None:
    """Be a peer, until standard input closes."""
    answers = os.fdopen(int(os.environ[ANSWERS_VARIABLE]), "w", buffering=1)
    settings = prepare()
    print(json.dumps(list(settings)), file=answers)
    for line in sys.stdin:
        name, seconds = json.loads(line)
        print(json.dumps(measure(settings[name](), seconds)), file=answers)
