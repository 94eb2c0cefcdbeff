"""The accuracy of what a server really answers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sewerlens.client.client import Client
from sewerlens.core.catalogue import match_classes
from sewerlens.core.contract import EVALUATION_MIN_SCORE
from sewerlens.core.errors import ServerError
from sewerlens.core.nms import Boxes
from sewerlens.datasets.dataset import Frame, raise_faults
from sewerlens.metrics.evaluation import Evaluation
from sewerlens.metrics.outcome import Outcome


def evaluate(
    client: Client,
    frames: Sequence[Frame],
    classes: Sequence[str],
    min_score: float | None = None,
    on_frame: Callable[[], None] = lambda: None,
    threshold: float | None = None,
) -> Evaluation:
    """Send `frames` to the server. The dataset's `classes` are matched to the model's by name.

    Args:
        min_score: The lowest score that AP counts.
        threshold: The score that flags a frame; by default the model's own.
    """
    manifest = client.manifest
    min_score = EVALUATION_MIN_SCORE if min_score is None else min_score
    threshold = manifest.min_score if threshold is None else threshold
    to_model = match_classes(classes, manifest.labels)
    unknown = [class_id for class_id in range(len(classes)) if class_id not in to_model]
    to_model |= {class_id: at for at, class_id in enumerate(unknown, len(manifest.labels))}
    new_ids = np.array([to_model[class_id] for class_id in range(len(classes))], np.int32)

    outcomes, faults = [], []
    floor = min(min_score, threshold)
    for frame, result in client.detect_each(frames, lambda frame: frame.path, floor):
        if result.error:
            faults.append(f"{frame.path}: {result.error}")
        elif (found := result.detections).model_id != manifest.model_id:
            raise ServerError(f"{client.server} changed its model during the evaluation")
        else:
            truth = replace(frame, class_ids=new_ids[frame.class_ids])
            boxes = Boxes(found.xyxy, found.scores, found.class_ids)
            outcomes.append(Outcome(truth, found.image_size, boxes))
        on_frame()
    # A figure over fewer frames than were asked for would pass as the whole split's.
    raise_faults(faults)
    names = tuple(classes[class_id] for class_id in unknown)
    return Evaluation(outcomes, manifest.labels, names, min_score, threshold)
