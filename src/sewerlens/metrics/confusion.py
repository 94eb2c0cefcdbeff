"""What each labelled box was taken for, and which frames went worst."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sewerlens.metrics.outcome import MATCHING_IOU, Outcome


def confusion_matrix(
    outcomes: Sequence[Outcome], class_count: int, threshold: float
) -> NDArray[np.int64]:
    """[labelled, found] boxes. The extra last column is missed, and the extra last row false."""
    matrix = np.zeros((class_count + 1, class_count + 1), np.int64)
    for one in (outcome.judged.above(threshold) for outcome in outcomes):
        pairs, found_ids = one.pairs(), one.found.class_ids
        for box in np.flatnonzero(one.required).tolist():
            matrix[one.frame.class_ids[box], found_ids[pairs[box]] if box in pairs else -1] += 1
        false = ~(one.class_overlaps[:, ~one.required] >= MATCHING_IOU).any(axis=1)
        false[list(pairs.values())] = False
        np.add.at(matrix[-1], found_ids[false], 1)
    return matrix


def missed_boxes(outcome: Outcome, threshold: float, known_count: int) -> NDArray[np.bool_]:
    """[N] the required boxes not found; for a class past `known_count`, any name will do."""
    shown, class_ids = outcome.above(threshold), outcome.frame.class_ids
    missed = outcome.required.copy()
    for box, row in shown.pairs().items():
        missed[box] = class_ids[box] < known_count and shown.found.class_ids[row] != class_ids[box]
    return missed


def worst_misses(outcomes: Sequence[Outcome], threshold: float, known_count: int) -> list[Outcome]:
    """Frames with a missed defect: first those that would pass as sound, then by area missed."""
    ranked = []
    for one in outcomes:
        boxes = one.defects.frame.xyxy[missed_boxes(one.defects, threshold, known_count)]
        if len(boxes) or (one.defects.frame.tags and not one.above(threshold).is_named):
            area = float((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum())
            ranked.append(((one.flagged(threshold), -area), one))
    return [one for _, one in sorted(ranked, key=lambda pair: pair[0])]


def worst_false_alarms(outcomes: Sequence[Outcome], threshold: float) -> list[Outcome]:
    """Sound frames that were flagged, the most confident first."""
    flagged = (one for one in outcomes if one.is_sound and one.flagged(threshold))
    return sorted(flagged, key=lambda one: -one.top_score)
