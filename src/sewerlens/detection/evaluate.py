"""The accuracy of what a server really answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sewerlens.client.client import Client
from sewerlens.core.catalogue import match_classes
from sewerlens.core.contract import EVALUATION_MIN_SCORE
from sewerlens.core.errors import DatasetError
from sewerlens.core.manifest import Accuracy
from sewerlens.core.nms import Boxes
from sewerlens.datasets.dataset import Frame, raise_faults
from sewerlens.metrics.coco import Scorer


@dataclass(frozen=True)
class Evaluation:
    """`accuracy` covers the classes that the model knows; `unknown` names the dataset's others."""

    accuracy: Accuracy
    unknown: tuple[str, ...]


def evaluate(
    client: Client,
    frames: Sequence[Frame],
    classes: Sequence[str],
    min_score: float | None = None,
    on_frame: Callable[[], None] = lambda: None,
) -> Evaluation:
    """COCO AP over `frames`. The dataset's `classes` are matched to the model's by name."""
    labels = client.manifest.labels
    to_model = match_classes(classes, labels)
    if not to_model:
        raise DatasetError(f"the dataset has none of the model's classes ({', '.join(labels)})")
    model_ids = np.array([to_model.get(class_id, -1) for class_id in range(len(classes))], np.int32)

    scorer, faults = Scorer(labels), []
    floor = EVALUATION_MIN_SCORE if min_score is None else min_score
    for frame, result in client.detect_each(frames, lambda frame: frame.path, floor):
        if result.error:
            faults.append(f"{frame.path}: {result.error}")
        else:
            found, class_ids = result.detections, model_ids[frame.class_ids]
            truth = Frame(frame.path, frame.xyxy[class_ids >= 0], class_ids[class_ids >= 0])
            scorer.add(truth, found.image_size, Boxes(found.xyxy, found.scores, found.class_ids))
        on_frame()
    # A figure over fewer frames than were asked for would pass as the whole split's.
    raise_faults(faults)
    unknown = tuple(name for class_id, name in enumerate(classes) if class_id not in to_model)
    return Evaluation(scorer.accuracy(), unknown)
