"""Pictures of the frames that a model got most wrong."""

from pathlib import Path

import cv2
import numpy as np

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Array, Pixels
from sewerlens.core.drawing import draw_boxes
from sewerlens.core.files import staged
from sewerlens.datasets.loading import load_image
from sewerlens.datasets.tags import tag_name
from sewerlens.detection.inputs import ANNOTATED_SUFFIX
from sewerlens.metrics.confusion import missed_boxes, worst_false_alarms, worst_misses
from sewerlens.metrics.evaluation import Evaluation
from sewerlens.metrics.outcome import Outcome

_LONG_SIDE = 640
_JPEG_QUALITY = 88


def write_mistakes(evaluation: Evaluation, out: Path, most: int) -> None:
    """The worst frames in `misses/` and `false_alarms/`, in place of an earlier run's."""
    outcomes, threshold = evaluation.outcomes, evaluation.threshold
    for folder, worst in (
        (out / "misses", worst_misses(outcomes, threshold, len(evaluation.labels))),
        (out / "false_alarms", worst_false_alarms(outcomes, threshold)),
    ):
        for old in folder.glob(f"[0-9][0-9][0-9]*-*{ANNOTATED_SUFFIX}"):
            old.unlink()
        for rank, outcome in enumerate(worst[:most], 1):
            name = f"{rank:03}-{outcome.frame.path.stem[:60]}{ANNOTATED_SUFFIX}"
            with staged(folder / name) as draft:
                draft.write_bytes(encode_pixels(_side_by_side(evaluation, outcome), _JPEG_QUALITY))


def _side_by_side(evaluation: Evaluation, outcome: Outcome) -> Pixels:
    """The labels on the left, and the detections on the right."""
    scale = _LONG_SIDE / max(outcome.size)
    size = [max(1, round(side * scale)) for side in outcome.size]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    pixels: Array = cv2.resize(load_image(outcome.frame.path).pixels, size, interpolation=method)
    names = evaluation.classes
    missed = missed_boxes(outcome, evaluation.threshold, len(evaluation.labels))
    labelled = [
        ((box * scale).tolist(), names[at], f"{'missed' if lost else 'labelled'}: {names[at]}")
        for box, at, lost in zip(outcome.truth, outcome.frame.class_ids, missed, strict=True)
    ]
    labelled += [
        ([0, 0, *size], names[min(tag)], f"labelled: {tag_name(tag, names)}")
        for tag in outcome.frame.tags
    ]
    found = [
        ((box * scale).tolist(), names[at], f"found: {names[at]} {score:.2f}")
        for box, score, at in zip(*outcome.above(evaluation.threshold).found, strict=True)
    ]
    gap = np.full((size[1], 6, 3), 255, np.uint8)
    return np.hstack((draw_boxes(pixels, labelled), gap, draw_boxes(pixels, found)))
