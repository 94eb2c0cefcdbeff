"""COCO average precision."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from sewerlens.core.errors import DatasetError
from sewerlens.core.manifest import Accuracy, ClassAccuracy
from sewerlens.core.nms import Boxes
from sewerlens.datasets.dataset import Frame


class Scorer:
    """Collects each frame's truth and predictions, whose class ids both index `classes`."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._images: list[dict[str, int]] = []
        self._truths: list[dict[str, Any]] = []
        self._predictions: list[dict[str, Any]] = []

    def add(self, frame: Frame, image_size: tuple[int, int], found: Boxes) -> None:
        """Record one frame; `found` is in pixels of an image of `image_size`."""
        self._images.append({"id": len(self._images) + 1})
        for box, class_id in zip(frame.xyxy_in(*image_size), frame.class_ids, strict=True):
            self._annotate(self._truths, box, class_id, iscrowd=0)
        for box, score, class_id in zip(*found, strict=True):
            self._annotate(self._predictions, box, class_id, score=float(score))

    def accuracy(self) -> Accuracy:
        """AP at IoU 0.5 and over 0.5 to 0.95, for each class that has a labelled box."""
        counts = np.bincount(
            np.array([truth["category_id"] for truth in self._truths], int),
            minlength=len(self._classes),
        )
        if not counts.any():
            raise DatasetError("these frames have no labelled box, so AP is undefined")
        precision = self._precision()
        classes = {
            name: ClassAccuracy(
                boxes=int(counts[class_id]),
                ap50=float(precision[0, :, class_id].mean()),
                ap50_95=float(precision[:, :, class_id].mean()),
            )
            for class_id, name in enumerate(self._classes)
            if counts[class_id]
        }
        return Accuracy(
            frames=len(self._images),
            map50=float(np.mean([one.ap50 for one in classes.values()])),
            map50_95=float(np.mean([one.ap50_95 for one in classes.values()])),
            classes=classes,
        )

    def _annotate(
        self, rows: list[dict[str, Any]], xyxy: NDArray[np.float32], class_id: int, **extra: float
    ) -> None:
        x1, y1, x2, y2 = xyxy.tolist()
        rows.append(
            {
                "id": len(rows) + 1,
                "image_id": len(self._images),
                "category_id": int(class_id),
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                "area": (x2 - x1) * (y2 - y1),
                **extra,
            }
        )

    def _precision(self) -> NDArray[np.float64]:
        """[IoU threshold, recall, class], over boxes of every size and 100 detections a frame."""
        categories = [{"id": class_id} for class_id in range(len(self._classes))]
        truth, found = (
            COCO({"images": self._images, "categories": categories, "annotations": rows})
            for rows in (self._truths, self._predictions)
        )
        evaluation = COCOeval_faster(truth, found, "bbox", print_function=lambda *_: None)
        evaluation.evaluate()
        evaluation.accumulate()
        return np.asarray(evaluation.eval["precision"])[:, :, :, 0, -1]
