"""A Triton model that takes about as long as a network on a GPU, and finds nothing."""

import json
import time
from typing import Any

import numpy as np
import triton_python_backend_utils as backend

_BATCH_SECONDS = 0.003


class TritonPythonModel:
    """Answers with zeros, in whatever outputs its config has."""

    def initialize(self, arguments: dict[str, str]) -> None:
        self._outputs = json.loads(arguments["model_config"])["output"]

    def execute(self, requests: list[Any]) -> list[Any]:
        time.sleep(_BATCH_SECONDS)
        return [self._answer(request.inputs()[0].shape()[0]) for request in requests]

    def _answer(self, images: int) -> Any:
        tensors = []
        for output in self._outputs:
            shape = [images, *(max(size, 1) for size in output["dims"])]
            zeros = np.zeros(shape, backend.triton_string_to_numpy(output["data_type"]))
            tensors.append(backend.Tensor(output["name"], zeros))
        return backend.InferenceResponse(tensors)
