"""The ensemble's tensors: images into a request, and detections out of its answer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tritonclient import grpc as triton

from sewerlens.core.contract import FEATURES, check_min_score
from sewerlens.core.detections import Detections


def infer_arguments(
    payloads: list[bytes], min_score: float | None, features: bool
) -> dict[str, Any]:
    """What `tritonclient`'s `infer` takes, besides the model's name, for those encoded images."""
    shape = [len(payloads), 1]
    tensors = {"image": ("BYTES", np.array(payloads, dtype=object).reshape(shape))}
    if min_score is not None:
        check_min_score(min_score)
        tensors["min_score"] = ("FP32", np.full(shape, min_score, np.float32))
    inputs = [
        triton.InferInput(name, shape, kind).set_data_from_numpy(value)
        for name, (kind, value) in tensors.items()
    ]
    return {"inputs": inputs, "parameters": {FEATURES: True} if features else None}


def read_detections(answer: triton.InferResult) -> list[Detections]:
    """One for each image of the request."""
    counts, model_ids = (answer.as_numpy(name)[:, 0] for name in ("count", "model_id"))
    boxes, scores, class_ids, labels, codes, sizes = map(
        answer.as_numpy, ("boxes", "scores", "class_ids", "labels", "codes", "image_size")
    )
    # A server of release 0.3 has neither of these.
    kinds, grids = answer.as_numpy("kinds"), answer.as_numpy(FEATURES)
    return [
        Detections(
            xyxy=boxes[at, :count].copy(),
            scores=scores[at, :count].copy(),
            class_ids=class_ids[at, :count].copy(),
            labels=tuple(label.decode() for label in labels[at, :count]),
            codes=tuple(code.decode() for code in codes[at, :count]),
            image_size=tuple(sizes[at].tolist()),
            model_id=model_ids[at].decode(),
            kinds=() if kinds is None else tuple(kind.decode() for kind in kinds[at, :count]),
            features=None if grids is None else _on_the_image(grids[at]),
        )
        for at, count in enumerate(counts)
    ]


def _on_the_image(grid: NDArray[np.int8]) -> NDArray[np.int8] | None:
    """Without the rows and columns of zeros that lie on the canvas's padding."""
    if grid.size == 1:
        return None
    rows, columns = grid.any(axis=2).nonzero()
    return grid[: rows.max() + 1, : columns.max() + 1].copy() if rows.size else None
