"""Every figure of one evaluation."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sewerlens.core.manifest import Accuracy
from sewerlens.metrics.coco import averaged_classes, coco_accuracy, count_boxes
from sewerlens.metrics.confusion import confusion_matrix
from sewerlens.metrics.flagging import TopScores
from sewerlens.metrics.outcome import Outcome
from sewerlens.metrics.voc import Curve, voc_curves


@dataclass(frozen=True)
class Evaluation:
    """A model's detections on labelled frames.

    Attributes:
        outcomes: Their class ids index the model's `labels`, followed by `unknown`.
        unknown: The dataset's classes that the model lacks, and so have no AP.
        min_score: The lowest score that AP counts.
        threshold: The score at which frames are flagged and boxes are counted as found.
    """

    outcomes: Sequence[Outcome]
    labels: tuple[str, ...]
    unknown: tuple[str, ...]
    min_score: float
    threshold: float

    @property
    def classes(self) -> tuple[str, ...]:
        """A name for every class id."""
        return self.labels + self.unknown

    @cached_property
    def accuracy(self) -> Accuracy | None:
        """COCO's figures, unless no labelled box is of a class that the model knows."""
        if not count_boxes(self.outcomes, len(self.labels)).any():
            return None
        return coco_accuracy(self._counted, self.labels)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """VOC's figures, for the classes that `accuracy` has."""
        return voc_curves(self._counted, self.labels)

    @cached_property
    def averaged(self) -> list[str]:
        """The classes that the means cover."""
        return averaged_classes(self.outcomes, self.labels)

    @cached_property
    def parts(self) -> dict[str, "Evaluation"]:
        """The same for each of the dataset's parts, if the frames are from several."""
        grouped: dict[str, list[Outcome]] = {}
        for outcome in self.outcomes:
            grouped.setdefault(outcome.frame.part or "other", []).append(outcome)
        if len(grouped) == 1:
            return {}
        return {part: replace(self, outcomes=outcomes) for part, outcomes in grouped.items()}

    @cached_property
    def top_scores(self) -> TopScores:
        """The frame-level figures."""
        return TopScores(self.outcomes)

    @cached_property
    def confusion(self) -> tuple[list[str], list[str], NDArray[np.int64]]:
        """Row names (as labelled, then false), column names (as found, then missed) and boxes."""
        matrix = confusion_matrix(self.outcomes, len(self.classes), self.threshold)
        rows = np.flatnonzero(matrix[:-1].any(axis=1)).tolist()
        columns = [at for at in range(len(self.labels)) if at in rows or matrix[:, at].any()]
        return (
            [*(self.classes[row] for row in rows), "false"],
            [*(self.labels[column] for column in columns), "missed"],
            matrix[np.ix_([*rows, -1], [*columns, -1])],
        )

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints. A mean over no class is null."""
        result: dict[str, Any] = {"frames": len(self.outcomes), "map50": None, "map50_95": None}
        result |= self.accuracy.model_dump() if self.accuracy else {"classes": {}}
        for name, curve in self.curves.items():
            result["classes"][name] |= {"voc_ap": curve.all_point, "voc11_ap": curve.eleven_point}
        for kind in ("voc", "voc11"):
            values = [result["classes"][name][f"{kind}_ap"] for name in self.averaged]
            result[f"{kind}_map"] = fmean(values) if values else None
        labelled, found, boxes = self.confusion
        return result | {
            "not_scored": self.unknown,
            "flagged": asdict(self.top_scores.at(self.threshold)),
            "confusion": {"labelled": labelled, "found": found, "boxes": boxes.tolist()},
            "parts": {name: part.to_dict() for name, part in self.parts.items()},
        }

    @cached_property
    def _counted(self) -> list[Outcome]:
        return [one.above(self.min_score) for one in self.outcomes]
