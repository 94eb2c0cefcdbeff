"""From a network's candidates on the canvas to detections in the image's own pixels."""

import itertools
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
    batch = Boxes(candidates.xyxy[None], candidates.scores[None], candidates.class_ids[None])
    scales, sizes, lowest = (np.array([at], np.float32) for at in (scale, image_size, [min_score]))
    return select_in_batch(batch, scales, sizes, lowest, iou_threshold, reported)[0]


def select_in_batch(
    candidates: Boxes,
    scales: NDArray[np.float32],
    image_sizes: NDArray[Any],
    min_scores: NDArray[np.float32],
    iou_threshold: float,
    reported: NDArray[np.bool_] | None = None,
) -> tuple[Boxes, list[int]]:
    """`select` for B images, in little more than the time for one.

    The arrays have one more axis, in front: `scales` and `image_sizes` are [B, 2], and `min_scores`
    is [B, 1]. Gives the boxes image after image, and how many each has.
    """
    if not (np.isfinite(candidates.scores).all() and np.isfinite(candidates.xyxy).all()):
        raise FloatingPointError("the network's output is not finite")
    images, _ = places = (candidates.scores >= min_scores).nonzero()
    xyxy, scores, class_ids = (part[places] for part in candidates)
    corners = xyxy.reshape(-1, 2, 2) / scales[images, None]
    corners = np.minimum(np.maximum(corners, 0), image_sizes[images, None], dtype=np.float32)
    # A box that lay wholly on the padding has no area left.
    wanted = (corners[:, 1] > corners[:, 0]).all(axis=1)
    if reported is not None:
        wanted &= reported[class_ids]
    xyxy = corners.reshape(-1, 4)
    # Equal scores leave the graph in any order, which must not decide the box that is kept.
    order = np.lexsort((class_ids, *xyxy.T, images))
    order = order[wanted[order]]
    boxes = Boxes(xyxy, scores, class_ids).take(order)
    xywh, kept, counts = boxes.xyxy.astype(np.float64), [], []
    xywh[:, 2:] -= xywh[:, :2]
    bounds = images[order].searchsorted(range(len(scales) + 1)).tolist()
    for start, end in itertools.pairwise(bounds):
        own: Any = xywh[start:end], boxes.scores[start:end], boxes.class_ids[start:end]
        # Greedy, within each class. It gives the rows in falling order of score.
        rows = cv2.dnn.NMSBoxesBatched(own[0], own[1], own[2], 0.0, iou_threshold)[:MAX_DETECTIONS]
        kept += [start + int(row) for row in rows]
        counts.append(len(rows))
    return boxes.take(np.array(kept, np.intp)), counts
