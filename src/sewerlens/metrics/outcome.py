"""One frame's labels beside a model's detections, and how the two are matched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sewerlens.core.boxes import iou, share_within
from sewerlens.core.catalogue import ClassKind
from sewerlens.core.decoding import Size
from sewerlens.core.nms import Boxes
from sewerlens.datasets.dataset import CROWD, PLAIN, Frame

MATCHING_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Outcome:
    """`found` is in pixels of an image of `size`. Its class ids and the frame's are one list's.

    The classes in `features` are scored, but make no frame defective or flagged.
    """

    frame: Frame
    size: Size
    found: Boxes
    features: frozenset[int] = frozenset()

    def with_kinds(self, kinds: Sequence[ClassKind]) -> "Outcome":
        """Knowing each class's kind, and without the ordinary ones, which are never reported."""
        ordinary = [class_id for class_id, kind in enumerate(kinds) if kind == "ordinary"]
        return Outcome(
            self.frame.take(np.isin(self.frame.class_ids, ordinary, invert=True)),
            self.size,
            self.found.take(np.isin(self.found.class_ids, ordinary, invert=True)),
            frozenset(class_id for class_id, kind in enumerate(kinds) if kind != "defect"),
        )

    @cached_property
    def defects(self) -> "Outcome":
        """Without the features, labelled or found."""
        if not self.features:
            return self
        tags = tuple(tag for tag in self.frame.tags if tag.isdisjoint(self.features))
        frame = replace(self.frame, unknown=self.frame.unknown - self.features, tags=tags)
        labelled = np.isin(frame.class_ids, list(self.features), invert=True)
        found = np.isin(self.found.class_ids, list(self.features), invert=True)
        return Outcome(frame.take(labelled), self.size, self.found.take(found))

    @cached_property
    def judged(self) -> "Outcome":
        """Without detections of a class that may be anywhere: they are neither right nor wrong."""
        if not self.frame.possible:
            return self
        known = np.isin(self.found.class_ids, list(self.frame.possible), invert=True)
        return replace(self, found=self.found.take(known))

    @property
    def is_defective(self) -> bool:
        """Whether a defect has to be found."""
        return bool(self.defects.required.any() or self.defects.frame.tags)

    @property
    def is_sound(self) -> bool:
        """Whether every kind of defect was looked for, and none was found."""
        return not (len(self.defects.truth) or self.defects.frame.possible)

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
        return np.where(self.frame.kinds == CROWD, share_within(found, truth), iou(found, truth))

    @cached_property
    def class_overlaps(self) -> NDArray[np.float64]:
        """`overlaps`, with zero where the classes differ."""
        return self.overlaps * (self.found.class_ids[:, None] == self.frame.class_ids)

    @property
    def top_score(self) -> float:
        """The highest threshold at which the frame is flagged; below any if nothing was found."""
        return float(self.defects.found.scores.max(initial=-1))

    @property
    def is_named(self) -> bool:
        """Whether the best defect box, wherever it is, has one of the frame's own labels."""
        found = self.defects.found
        return (
            bool(len(found.scores)) and found.class_ids[found.scores.argmax()] in self.frame.shown
        )

    def flagged(self, threshold: float) -> bool:
        """Whether a server would report a defect, of any class, at that threshold."""
        return bool(self.top_score >= np.float32(threshold))

    def above(self, min_score: float) -> "Outcome":
        """With only the detections that a server would give at that threshold."""
        kept = self.found.scores >= np.float32(min_score)
        return self if kept.all() else replace(self, found=self.found.take(kept))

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
