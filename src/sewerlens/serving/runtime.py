"""Runs a family-neutral ONNX graph on the CPU with OpenVINO."""

from pathlib import Path
from typing import Any

import numpy as np
import openvino
from numpy.typing import NDArray

from sewerlens.core.contract import GRAPH_OUTPUTS


class CpuNetwork:
    """One compiled graph. It runs one canvas at a time: on a CPU a batch is no faster."""

    def __init__(self, graph: Path | bytes, threads: int) -> None:
        core = openvino.Core()
        model = core.read_model(graph)
        model.reshape([1, *(side.get_length() for side in list(model.input().partial_shape)[1:])])
        settings = {
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": 1,
            # OpenVINO would otherwise pick bf16, which is too coarse for box coordinates.
            "INFERENCE_PRECISION_HINT": "f32",
            # Every instance would pin itself to the same first cores.
            "ENABLE_CPU_PINNING": False,
        }
        self._request = core.compile_model(model, "CPU", settings).create_infer_request()
        self._canvas = self._request.get_input_tensor().data
        self._outputs = [self._request.get_tensor(name) for name in GRAPH_OUTPUTS]

    def __call__(self, canvases: NDArray[np.uint8]) -> list[NDArray[Any]]:
        """Canvases [B, H, W, 3] to candidate boxes [B, K, 4], scores [B, K] and classes [B, K]."""
        results = [
            np.empty((len(canvases), *out.data.shape[1:]), out.data.dtype) for out in self._outputs
        ]
        for index, canvas in enumerate(canvases):
            self._canvas[0] = canvas
            self._request.infer(share_outputs=True)
            for result, output in zip(results, self._outputs, strict=True):
                result[index] = output.data[0]
        return results
