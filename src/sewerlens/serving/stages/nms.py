"""The last step: candidates to the contract's outputs."""

import json

import numpy as np
from numpy.typing import NDArray

from sewerlens.core.contract import (
    FEATURE_STRIDE,
    FEATURES,
    GRAPH_FEATURES,
    GRAPH_OUTPUTS,
    check_min_score,
)
from sewerlens.core.errors import InputError, UsageError
from sewerlens.core.nms import Boxes, select_in_batch
from sewerlens.serving.layout import TICKET
from sewerlens.serving.stages.base import Stage
from sewerlens.serving.stages.step import JoiningStep, StageSetup, Tensors

_PADDED = {"boxes", "scores", "class_ids", "labels", "codes", "kinds"}


class Nms(JoiningStep):
    """Pads each request's detections to its longest list, and to at least one row."""

    input_names = (*GRAPH_OUTPUTS, GRAPH_FEATURES, "scale", "image_size", "min_score", TICKET)

    def __init__(self, setup: StageSetup) -> None:
        super().__init__(setup)
        model = json.loads(setup.settings["model"])
        self._model_id = model["model_id"].encode()
        self._min_score = np.array([[model["min_score"]]], np.float32)
        self._iou_threshold = model["iou_threshold"]
        self._reported = np.array([known["kind"] != "ordinary" for known in model["classes"]])
        # Padding rows have class -1, which picks the empty text at the end.
        self._labels, self._codes, self._kinds = (
            np.array([known[field].encode() for known in model["classes"]] + [b""], dtype=object)
            for field in ("label", "code", "kind")
        )

    def run(self, inputs: Tensors, with_features: bool) -> Tensors:
        if TICKET in inputs:
            self.setup.last_served.ticket = float(inputs[TICKET].max())
        candidates = Boxes(*(inputs[name] for name in GRAPH_OUTPUTS))
        scales, sizes, min_scores = inputs["scale"], inputs["image_size"], self._min_scores(inputs)
        kept, found = select_in_batch(
            candidates, scales, sizes, min_scores, self._iou_threshold, self._reported
        )
        counts = np.array(found, np.int32)[:, None]
        filled = np.arange(max(1, *found)) < counts
        boxes, scores = np.zeros((*filled.shape, 4), np.float32), np.zeros(filled.shape, np.float32)
        class_ids = np.full(filled.shape, -1, np.int32)
        boxes[filled], scores[filled], class_ids[filled] = kept
        return {
            "count": counts,
            "boxes": boxes,
            "scores": scores,
            "class_ids": class_ids,
            "labels": self._labels[class_ids],
            "codes": self._codes[class_ids],
            "kinds": self._kinds[class_ids],
            FEATURES: _grids(inputs)
            if with_features and GRAPH_FEATURES in inputs
            else np.zeros((len(found), 1, 1, 1), np.int8),
            "model_id": np.array([[self._model_id]] * len(found), dtype=object),
        }

    def part(self, outputs: Tensors, images: slice) -> Tensors:
        padded = images, slice(max(1, *outputs["count"][images, 0].tolist()))
        return {name: at[padded if name in _PADDED else images] for name, at in outputs.items()}

    def _min_scores(self, inputs: Tensors) -> NDArray[np.float32]:
        if "min_score" not in inputs:
            return self._min_score
        for index, [min_score] in enumerate(inputs["min_score"].tolist()):
            try:
                check_min_score(min_score)
            except UsageError as error:
                raise InputError(f"image {index}: {error}") from error
        return inputs["min_score"]


def _grids(inputs: Tensors) -> NDArray[np.int8]:
    """[B, rows, columns, channels]: each cell has length 127, or is 0 off the image."""
    cells = inputs[GRAPH_FEATURES].transpose(0, 2, 3, 1).astype(np.float32, order="C")
    cells *= 127 / np.maximum(np.linalg.norm(cells, axis=3, keepdims=True), 1e-6)
    covered = np.rint(inputs["image_size"] * inputs["scale"] / FEATURE_STRIDE).astype(int).clip(1)
    for grid, (columns, rows) in zip(cells, covered, strict=True):
        grid[rows:] = grid[:, columns:] = 0
    return np.rint(cells).astype(np.int8)


class TritonPythonModel(Stage):
    """That step as a stage of its own."""

    steps = (Nms,)
