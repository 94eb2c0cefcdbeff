"""From a network's candidates on the canvas to detections in the image's own pixels."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sewerlens.core.contract import MAX_DETECTIONS


class Boxes(NamedTuple):
    """Scored boxes of one image: `xyxy` [N, 4], `scores` [N] and `class_ids` [N]."""

    xyxy: NDArray[np.float32]
    scores: NDArray[np.float32]
    class_ids: NDArray[np.int32]

    def take(self, rows: NDArray[Any] | slice) -> "Boxes":
        """The rows chosen by a mask or by position."""
        return Boxes(self.xyxy[rows], self.scores[rows], self.class_ids[rows])


def suppress(boxes: Boxes, iou_threshold: float) -> Boxes:
    """Greedy NMS within each class. The result is in falling order of score."""
    xywh = boxes.xyxy.astype(np.float64)
    xywh[:, 2:] -= xywh[:, :2]
    kept = cv2.dnn.NMSBoxesBatched(xywh, boxes.scores, boxes.class_ids, 0.0, iou_threshold)  # type: ignore[arg-type]
    return boxes.take(np.asarray(kept, np.intp))


def select(
    candidates: Boxes,
    scale: tuple[float, float],
    image_size: tuple[int, int],
    min_score: float,
    iou_threshold: float,
    reported: NDArray[np.bool_] | None = None,
) -> Boxes:
    """Threshold, map to the image, clip and suppress. `reported` [classes] leaves classes out.

    Raises:
        FloatingPointError: The network's output is not finite, which must not pass as "no defects".
    """
    if not (np.isfinite(candidates.scores).all() and np.isfinite(candidates.xyxy).all()):
        raise FloatingPointError("the network's output is not finite")
    boxes = candidates.take(candidates.scores >= min_score)
    if reported is not None:
        boxes = boxes.take(reported[boxes.class_ids])
    xyxy = boxes.xyxy / np.array((*scale, *scale), np.float32)
    xyxy = np.clip(xyxy, 0, np.array((*image_size, *image_size), np.float32))
    # A box that lay wholly on the padding has no area left.
    inside = (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
    boxes = boxes._replace(xyxy=xyxy).take(inside)
    # Equal scores leave the graph in any order, which must not decide the box that is kept.
    kept = suppress(boxes.take(np.lexsort((boxes.class_ids, *boxes.xyxy.T))), iou_threshold)
    return kept.take(slice(MAX_DETECTIONS))
