"""The accuracy of what a server really answers."""

from collections.abc import Callable, Sequence

from sewerlens.client.client import Client
from sewerlens.core.catalogue import kind_of
from sewerlens.core.contract import EVALUATION_MIN_SCORE
from sewerlens.core.errors import ServerError
from sewerlens.core.nms import Boxes
from sewerlens.datasets.classes import in_model_order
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
    frames, lacking = in_model_order(frames, classes, manifest.labels)
    kinds = [*(known.kind for known in manifest.classes), *map(kind_of, lacking)]

    outcomes, faults = [], []
    floor = min(min_score, threshold)
    for frame, result in client.detect_each(frames, lambda frame: frame.path, floor):
        if result.error:
            faults.append(f"{frame.path}: {result.error}")
        elif (found := result.detections).model_id != manifest.model_id:
            raise ServerError(f"{client.server} changed its model during the evaluation")
        else:
            boxes = Boxes(found.xyxy, found.scores, found.class_ids)
            outcomes.append(Outcome(frame, found.image_size, boxes).with_kinds(kinds))
        on_frame()
    # A figure over fewer frames than were asked for would pass as the whole split's.
    raise_faults(faults)
    return Evaluation(outcomes, manifest.labels, lacking, min_score, threshold)
