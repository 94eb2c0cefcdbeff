from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from sewerlens.core.nms import Boxes
from sewerlens.datasets.dataset import CROWD, PLAIN, Frame
from sewerlens.metrics.coco import coco_accuracy
from sewerlens.metrics.outcome import Outcome


@pytest.mark.parametrize("crowds", [0, 0.3])
def test_ap_agrees_with_pycocotools(crowds):
    rng = np.random.default_rng(0)
    outcomes, truths, results = [], [], []
    for image in range(40):
        xywh = rng.uniform(10, 90, (rng.integers(4), 4))
        classes = rng.integers(2, size=len(xywh))
        guesses = np.repeat(xywh, 3, axis=0) + rng.normal(0, 3, (3 * len(xywh), 4))
        guessed = np.where(rng.random(len(guesses)) < 0.7, np.repeat(classes, 3), 2)
        scores = rng.random(len(guesses))
        truth, found = (np.hstack((one[:, :2], one[:, :2] + one[:, 2:])) for one in (xywh, guesses))
        kinds = np.where(rng.random(len(xywh)) < crowds, CROWD, PLAIN)
        frame = Frame(Path(), truth / (200, 400, 200, 400), classes, kinds)
        outcomes.append(Outcome(frame, (200, 400), Boxes(found, scores, guessed)))
        for box, class_id, kind in zip(xywh.tolist(), classes, kinds, strict=True):
            fields = {"id": len(truths) + 1, "area": box[2] * box[3], "iscrowd": kind == CROWD}
            truths.append({"image_id": image, "category_id": class_id, "bbox": box, **fields})
        for box, class_id, score in zip(guesses.tolist(), guessed, scores, strict=True):
            results.append(
                {"image_id": image, "category_id": class_id, "bbox": box, "score": score}
            )

    coco = COCO()
    images, categories = ([{"id": one} for one in range(count)] for count in (40, 3))
    coco.dataset = {"info": {}, "images": images, "categories": categories, "annotations": truths}
    coco.createIndex()
    expected = COCOeval(coco, coco.loadRes(results), "bbox")
    expected.evaluate()
    expected.accumulate()
    expected.summarize()
    accuracy = coco_accuracy(outcomes, ["a", "b", "never labelled"])
    assert list(accuracy.classes) == ["a", "b"]
    assert (accuracy.map50_95, accuracy.map50) == pytest.approx(expected.stats[:2], abs=1e-4)
