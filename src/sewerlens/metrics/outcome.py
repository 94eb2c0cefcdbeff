"""One frame's labels beside a model's detections, and how the two are matched."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sewerlens.core.decoding import Size
from sewerlens.core.nms import Boxes
from sewerlens.datasets.dataset import CROWD, PLAIN, Frame

MATCHING_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Outcome:
    """`found` is in pixels of an image of `size`. Its class ids and the frame's are one list's."""

    frame: Frame
    size: Size
    found: Boxes

    @cached_property
    def truth(self) -> NDArray[np.float32]:
        """[N, 4] labelled boxes in pixels."""
        return self.frame.xyxy_in(*self.size)

    @cached_property
    def required(self) -> NDArray[np.bool_]:
        """[N] whether each labelled box has to be found: not if difficult or a crowd."""
        return self.frame.kinds == PLAIN

    @cached_property
    def overlaps(self) -> NDArray[np.float64]:
        """[detections, labelled] IoU; for a crowd, the share of the detection inside it."""
        found, truth = self.found.xyxy.astype(float)[:, None], self.truth.astype(float)[None]
        starts = np.maximum(found[..., :2], truth[..., :2])
        shared = (np.minimum(found[..., 2:], truth[..., 2:]) - starts).clip(0).prod(-1)
        union = np.where(self.frame.kinds == CROWD, 0, _area(truth) - shared) + _area(found)
        return shared / np.maximum(union, 1e-12)

    @cached_property
    def class_overlaps(self) -> NDArray[np.float64]:
        """`overlaps`, with zero where the classes differ."""
        return self.overlaps * (self.found.class_ids[:, None] == self.frame.class_ids)

    @property
    def top_score(self) -> float:
        """The highest threshold at which the frame is flagged; below any if nothing was found."""
        return float(self.found.scores.max(initial=-1))

    def flagged(self, threshold: float) -> bool:
        """Whether a server would report anything, of any class, at that threshold."""
        return bool(self.top_score >= np.float32(threshold))

    def above(self, min_score: float) -> "Outcome":
        """With only the detections that a server would give at that threshold."""
        kept = self.found.scores >= np.float32(min_score)
        return self if kept.all() else Outcome(self.frame, self.size, self.found.take(kept))

    def pairs(self) -> dict[int, int]:
        """For each required box that has one, its detection: of its class first, else of any."""
        paired: dict[int, int] = {}
        best_first = np.argsort(-self.found.scores, kind="stable").tolist()
        for overlaps in (self.class_overlaps, self.overlaps) if self.required.any() else ():
            free = overlaps * self.required
            free[:, list(paired)] = 0
            for row in best_first:
                column = int(free[row].argmax())
                if free[row, column] >= MATCHING_IOU and row not in paired.values():
                    paired[column] = row
                    free[:, column] = 0
        return paired


def _area(xyxy: NDArray[Any]) -> NDArray[np.float64]:
    return (xyxy[..., 2:] - xyxy[..., :2]).prod(-1)
