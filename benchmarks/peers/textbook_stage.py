"""The `model.py` of all three stages of an ensemble written as tutorials write one.

FP32 tensors pass between the stages, ONNX Runtime runs the network, and NMS is a NumPy loop. The
embedded Triton has only the Python backend, so ONNX Runtime runs inside that, not in its own.
"""

import json
import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cv2
import numpy as np
import triton_python_backend_utils as backend
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


class TritonPythonModel:
    """Runs the method that is named by the end of its model's name."""

    def initialize(self, arguments: dict[str, str]) -> None:
        parameters = json.loads(arguments["model_config"])["parameters"]
        self._settings = settings = json.loads(parameters["settings"]["string_value"])
        self._run = getattr(self, arguments["model_name"].rpartition("_")[2])
        if self._run == self.network:
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = settings["threads"]
            # Spinning threads would take the cores from the other stages.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._session = onnxruntime.InferenceSession(settings["onnx"], options)

    def execute(self, requests: list[Any]) -> list[Any]:
        answers = (self._run({t.name(): t.as_numpy() for t in one.inputs()}) for one in requests)
        return [
            backend.InferenceResponse([backend.Tensor(*output) for output in outputs.items()])
            for outputs in answers
        ]

    def preprocess(self, inputs: Tensors) -> Tensors:
        pixels: Any = cv2.imdecode(
            np.frombuffer(inputs["image"].item(), np.uint8), cv2.IMREAD_COLOR
        )
        size = np.array(pixels.shape[1::-1], np.int32)
        width, height = (size * self._scale(size)).round().astype(int)
        canvas = np.full((1, 3, *self._settings["canvas"][::-1]), 114, np.float32)
        canvas[0, :, :height, :width] = cv2.resize(pixels, (width, height)).transpose(2, 0, 1)
        return {"canvas": canvas, "image_size": size[None]}

    def network(self, inputs: Tensors) -> Tensors:
        return {"cells": self._session.run(None, inputs)[0]}

    def nms(self, inputs: Tensors) -> Tensors:
        cells, settings = inputs["cells"][0], self._settings
        all_scores = cells[:, 4:5] * cells[:, 5:]
        rows, class_ids = np.nonzero(all_scores >= settings["min_score"])
        scores, centres, halves = all_scores[rows, class_ids], cells[rows, :2], cells[rows, 2:4] / 2
        boxes = np.hstack((centres - halves, centres + halves))
        areas, order, kept = 4 * halves.prod(axis=1), np.argsort(-scores), []
        while len(order):
            best, order = order[0], order[1:]
            kept.append(best)
            starts = np.maximum(boxes[best, :2], boxes[order, :2])
            shared = (np.minimum(boxes[best, 2:], boxes[order, 2:]) - starts).clip(0).prod(axis=1)
            iou = shared / (areas[best] + areas[order] - shared)
            order = order[
                (iou <= settings["iou_threshold"]) | (class_ids[order] != class_ids[best])
            ]
        scale = np.tile(self._scale(inputs["image_size"][0]), 2)
        names = np.array([one["label"].encode() for one in settings["classes"]], object)
        return {
            "count": np.array([[len(kept)]], np.int32),
            "boxes": (boxes[kept] / scale).astype(np.float32)[None],
            "scores": scores[kept][None],
            "class_ids": class_ids[kept].astype(np.int32)[None],
            "labels": names[class_ids[kept]][None],
            "codes": np.full((1, len(kept)), b"", object),
            "model_id": np.array([[b"textbook"]], object),
        }

    def _scale(self, size: NDArray[Any]) -> NDArray[Any]:
        scale = self._settings["canvas"] / size
        return scale if self._settings["resize"] == "stretch" else np.full(2, scale.min())
