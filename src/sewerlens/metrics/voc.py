"""Pascal VOC's precision-recall curves and average precision, at IoU 0.5."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sewerlens.metrics.coco import count_boxes
from sewerlens.metrics.outcome import MATCHING_IOU, Outcome

_FALSE, _TRUE, _IGNORED = range(3)


@dataclass(frozen=True, eq=False)
class Curve:
    """One class's precision and recall after each of its detections, best score first."""

    scores: NDArray[np.float32]
    precision: NDArray[np.float64]
    recall: NDArray[np.float64]

    @property
    def all_point(self) -> float:
        """AP as in VOC 2010 and later: the area under the curve's envelope."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(np.diff(self.recall, prepend=0) @ envelope)

    @property
    def eleven_point(self) -> float:
        """AP as in VOC 2007: the best precision at recalls of 0, 0.1 and so on to 1."""
        reached = (self.precision[self.recall >= tenths / 10] for tenths in range(11))
        return float(np.mean([precision.max(initial=0) for precision in reached]))


def voc_curves(outcomes: Sequence[Outcome], classes: Sequence[str]) -> dict[str, Curve]:
    """A curve for each of `classes` that has a labelled box."""
    outcomes = [outcome.judged for outcome in outcomes]
    verdicts = np.concatenate([_judge(one) for one in outcomes])
    scores = np.concatenate([one.found.scores for one in outcomes])
    class_ids = np.concatenate([one.found.class_ids for one in outcomes])
    best_first = np.argsort(-scores, kind="stable")
    best_first = best_first[verdicts[best_first] != _IGNORED]
    curves = {}
    for class_id, count in enumerate(count_boxes(outcomes, len(classes))):
        if count:
            rows = best_first[class_ids[best_first] == class_id]
            true = np.cumsum(verdicts[rows] == _TRUE)
            precision = true / np.arange(1, len(rows) + 1)
            curves[classes[class_id]] = Curve(scores[rows], precision, true / count)
    return curves


def _judge(outcome: Outcome) -> NDArray[np.int8]:
    """Unlike COCO, VOC tries a detection only on its closest box, even if that one is taken."""
    verdicts = np.full(len(outcome.found.scores), _FALSE, np.int8)
    overlaps, taken = outcome.class_overlaps, set()
    near = np.flatnonzero(overlaps.max(axis=1, initial=0) >= MATCHING_IOU)
    for row in near[np.argsort(-outcome.found.scores[near], kind="stable")]:
        closest = overlaps[row].argmax()
        if not outcome.required[closest]:
            verdicts[row] = _IGNORED
        elif closest not in taken:
            verdicts[row] = _TRUE
            taken.add(closest)
    return verdicts
