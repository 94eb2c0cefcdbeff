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
from sewerlens.core.nms import Boxes, select
from sewerlens.serving.layout import TICKET
from sewerlens.serving.stages.base import Stage
from sewerlens.serving.stages.step import StageSetup, Step, Tensors


class Nms(Step):
    """Pads each request's detections to its longest list, and to at least one row."""

    def __init__(self, setup: StageSetup) -> None:
        super().__init__(setup)
        model = json.loads(setup.settings["model"])
        self._model_id = model["model_id"].encode()
        self._min_score = model["min_score"]
        self._iou_threshold = model["iou_threshold"]
        self._reported = np.array([known["kind"] != "ordinary" for known in model["classes"]])
        # Padding rows have class -1, which picks the empty text at the end.
        self._labels, self._codes, self._kinds = (
            np.array([known[field].encode() for known in model["classes"]] + [b""], dtype=object)
            for field in ("label", "code", "kind")
        )

    def run(self, inputs: Tensors, with_features: bool) -> Tensors:
        if TICKET in inputs:
            self.setup.last_served.ticket = float(inputs[TICKET][0, 0])
        found = [self._select(inputs, index) for index in range(len(inputs["scale"]))]
        counts = np.array([[len(kept.scores)] for kept in found], np.int32)
        shape = (len(found), max(1, counts.max()))
        boxes, scores = np.zeros((*shape, 4), np.float32), np.zeros(shape, np.float32)
        class_ids = np.full(shape, -1, np.int32)
        for index, kept in enumerate(found):
            rows = (index, slice(len(kept.scores)))
            boxes[rows], scores[rows], class_ids[rows] = kept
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
            "model_id": np.full((len(found), 1), self._model_id, dtype=object),
        }

    def _select(self, inputs: Tensors, index: int) -> Boxes:
        min_score = (
            float(inputs["min_score"][index, 0]) if "min_score" in inputs else self._min_score
        )
        try:
            check_min_score(min_score)
        except UsageError as error:
            raise InputError(f"image {index}: {error}") from error
        candidates = Boxes(*(inputs[name][index] for name in GRAPH_OUTPUTS))
        scale, size = inputs["scale"][index], inputs["image_size"][index]
        return select(candidates, scale, size, min_score, self._iou_threshold, self._reported)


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
