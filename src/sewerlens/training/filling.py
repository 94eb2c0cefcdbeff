"""Has the model that a run starts from fill in the classes that nobody boxed in a frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sewerlens.core.canvas import Canvas
from sewerlens.core.catalogue import broader_classes, match_classes
from sewerlens.core.manifest import Manifest
from sewerlens.datasets.dataset import DOUBTFUL, PLAIN, Frame
from sewerlens.metrics.direct import RunNetwork, run_network
from sewerlens.metrics.outcome import MATCHING_IOU, Outcome
from sewerlens.training.recipe import Filling


def fill_in(
    frames: Sequence[Frame],
    classes: Sequence[str],
    run: RunNetwork,
    parent: Manifest,
    settings: Filling,
) -> list[Frame]:
    """The frames with `run`'s boxes for their unknown classes, beside all their own.

    `run` is the `parent` with the ids of `classes`. A class that it never learned stays unknown.
    """
    learned = frozenset(match_classes(classes, parent.labels))
    broader = broader_classes(classes, classes)
    partial = [frame for frame in frames if frame.unknown & learned]
    outcomes = run_network(
        run, partial, Canvas(*parent.canvas, parent.resize), parent.iou_threshold
    )
    filled = {
        outcome.frame: _filled(outcome.above(settings.doubtful), learned, broader, settings.sure)
        for outcome in outcomes
    }
    return [filled.get(frame, frame) for frame in frames]


def _filled(
    outcome: Outcome, learned: frozenset[int], broader: dict[int, int], sure: float
) -> Frame:
    frame, found = outcome.frame, outcome.found
    asked = sorted(frame.unknown & learned)
    # In a tagged frame, any box may be the tagged thing under a wrong name.
    sure = np.inf if frame.tags else sure
    # One thing has one name, and the dataset's is the right one.
    labelled = (outcome.overlaps >= MATCHING_IOU).any(axis=1)
    found = found.take(np.isin(found.class_ids, asked) & ~labelled)
    # The exception: where cracks were not boxed, a box that says rupture may hold one.
    rows, narrower = np.nonzero(
        frame.class_ids[:, None] == [broader.get(class_id, -1) for class_id in asked]
    )
    xyxy = (frame.xyxy, found.xyxy / (outcome.size * 2), frame.xyxy[rows])
    class_ids = (frame.class_ids, found.class_ids, np.array(asked)[narrower])
    kinds = (frame.kinds, np.where(found.scores >= sure, PLAIN, DOUBTFUL), [DOUBTFUL] * len(rows))
    return replace(
        frame,
        xyxy=np.concatenate(xyxy).astype(np.float32),
        class_ids=np.concatenate(class_ids).astype(np.int32),
        kinds=np.concatenate(kinds).astype(np.int8),
        unknown=frame.unknown - learned,
    )
