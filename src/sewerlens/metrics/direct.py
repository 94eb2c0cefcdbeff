"""Scores a network that is called directly, with the server's own resizing and NMS."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sewerlens.core.canvas import Canvas
from sewerlens.core.catalogue import kind_of
from sewerlens.core.contract import EVALUATION_MIN_SCORE
from sewerlens.core.decoding import Pixels
from sewerlens.core.manifest import Accuracy
from sewerlens.core.nms import Boxes, select
from sewerlens.datasets.dataset import Frame
from sewerlens.datasets.loading import load_frame
from sewerlens.metrics.coco import coco_accuracy, count_boxes
from sewerlens.metrics.flagging import Flagged, TopScores, choose_threshold
from sewerlens.metrics.outcome import Outcome

# Canvases [B, H, W, 3] to the graph's three outputs.
RunNetwork = Callable[[Pixels], Sequence[NDArray[Any]]]

_BATCH = 8


def score_network(
    run: RunNetwork,
    frames: Sequence[Frame],
    classes: Sequence[str],
    canvas: Canvas,
    iou_threshold: float,
) -> Accuracy:
    """COCO accuracy of `run` on `frames`, whose class ids are the network's."""
    return coco_accuracy(
        with_kinds(run_network(run, frames, canvas, iou_threshold), classes), classes
    )


class Measured(NamedTuple):
    """COCO figures, unless no frame has a box; and the frames flagged."""

    accuracy: Accuracy | None
    flagged: Flagged


def measure_network(
    run: RunNetwork,
    frames: Sequence[Frame],
    classes: Sequence[str],
    canvas: Canvas,
    iou_threshold: float,
    threshold: float | None = None,
) -> Measured:
    """Like `score_network`, for any frames. Without a `threshold`, one is chosen from them."""
    outcomes = with_kinds(run_network(run, frames, canvas, iou_threshold), classes)
    has_boxes = count_boxes(outcomes, len(classes)).any()
    return Measured(
        coco_accuracy(outcomes, classes) if has_boxes else None,
        TopScores(outcomes).at(choose_threshold(outcomes) if threshold is None else threshold),
    )


def with_kinds(outcomes: Sequence[Outcome], classes: Sequence[str]) -> list[Outcome]:
    """As a bundle with those classes would count them."""
    kinds = list(map(kind_of, classes))
    return [outcome.with_kinds(kinds) for outcome in outcomes]


def run_network(
    run: RunNetwork, frames: Sequence[Frame], canvas: Canvas, iou_threshold: float
) -> list[Outcome]:
    """Each frame with its detections, down to the score that evaluation counts."""
    outcomes = []
    for start in range(0, len(frames), _BATCH):
        batch = frames[start : start + _BATCH]
        images = [load_frame(frame, canvas) for frame in batch]
        outputs = run(np.stack([canvas.pad(image) for image in images]))
        for frame, image, *candidates in zip(batch, images, *outputs, strict=True):
            found = select(
                Boxes(*candidates),
                image.scale,
                image.image_size,
                EVALUATION_MIN_SCORE,
                iou_threshold,
            )
            outcomes.append(Outcome(frame, image.image_size, found))
    return outcomes
