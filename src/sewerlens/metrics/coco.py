"""COCO average precision."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from sewerlens.core.errors import DatasetError
from sewerlens.core.manifest import Accuracy, ClassAccuracy
from sewerlens.datasets.dataset import CROWD, DIFFICULT
from sewerlens.metrics.outcome import Outcome

_LARGEST_AREA = 1e10


def count_boxes(outcomes: Sequence[Outcome], class_count: int) -> NDArray[np.intp]:
    """[class_count] labelled boxes that have to be found."""
    class_ids = np.concatenate([one.frame.class_ids[one.required] for one in outcomes])
    return np.bincount(class_ids, minlength=class_count)[:class_count]


def averaged_classes(outcomes: Sequence[Outcome], classes: Sequence[str]) -> list[str]:
    """The classes that a mean covers: the defects that have a box, or else the features."""
    boxed = np.flatnonzero(count_boxes(outcomes, len(classes))).tolist()
    defects = [class_id for class_id in boxed if class_id not in outcomes[0].features]
    return [classes[class_id] for class_id in defects or boxed]


def coco_accuracy(outcomes: Sequence[Outcome], classes: Sequence[str]) -> Accuracy:
    """AP at IoU 0.5 and over 0.5 to 0.95, for each of `classes` that has a labelled box.

    Labelled boxes with an id past `classes` are left out.
    """
    counts = count_boxes(outcomes, len(classes))
    if not counts.any():
        raise DatasetError("these frames have no labelled box, so AP is undefined")
    precision = _precision([outcome.judged for outcome in outcomes], len(classes))
    by_class = {
        name: ClassAccuracy(
            boxes=int(counts[class_id]),
            ap50=float(precision[0, :, class_id].mean()),
            ap50_95=float(precision[:, :, class_id].mean()),
        )
        for class_id, name in enumerate(classes)
        if counts[class_id]
    }
    averaged = [by_class[name] for name in averaged_classes(outcomes, classes)]
    return Accuracy(
        frames=len(outcomes),
        map50=float(np.mean([figures.ap50 for figures in averaged])),
        map50_95=float(np.mean([figures.ap50_95 for figures in averaged])),
        classes=by_class,
    )


def _precision(outcomes: Sequence[Outcome], class_count: int) -> NDArray[np.float64]:
    """[IoU threshold, recall, class], over boxes of every size and 100 detections a frame."""
    truths: list[dict[str, Any]] = []
    predictions: list[dict[str, Any]] = []
    for image_id, one in enumerate(outcomes, 1):
        labelled = (one.truth, one.frame.class_ids, one.frame.kinds)
        for box, class_id, kind in zip(*(column.tolist() for column in labelled), strict=True):
            # COCO has no difficult boxes, but treats one outside its range of areas in that way.
            extra = {"area": 2 * _LARGEST_AREA} if kind == DIFFICULT else {}
            if class_id < class_count:
                _annotate(truths, image_id, box, class_id, iscrowd=int(kind == CROWD), **extra)
        for box, score, class_id in zip(*(column.tolist() for column in one.found), strict=True):
            _annotate(predictions, image_id, box, class_id, score=score)

    images = [{"id": image_id} for image_id in range(1, len(outcomes) + 1)]
    categories = [{"id": class_id} for class_id in range(class_count)]
    truth, found = (
        COCO({"images": images, "categories": categories, "annotations": rows})
        for rows in (truths, predictions)
    )
    evaluation = COCOeval_faster(truth, found, "bbox", print_function=lambda *_: None)
    evaluation.params.areaRng, evaluation.params.maxDets = [[0, _LARGEST_AREA]], [100]
    evaluation.evaluate()
    evaluation.accumulate()
    return np.asarray(evaluation.eval["precision"])[:, :, :, 0, 0]


def _annotate(
    rows: list[dict[str, Any]], image_id: int, xyxy: list[float], class_id: int, **extra: float
) -> None:
    x1, y1, x2, y2 = xyxy
    rows.append(
        {
            "id": len(rows) + 1,
            "image_id": image_id,
            "category_id": class_id,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": (x2 - x1) * (y2 - y1),
            **extra,
        }
    )
