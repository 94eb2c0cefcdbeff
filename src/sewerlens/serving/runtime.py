"""Runs a family-neutral ONNX graph on the CPU with OpenVINO."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import openvino
from numpy.typing import NDArray

from sewerlens.core.contract import GRAPH_FEATURES, GRAPH_INPUT, GRAPH_OUTPUTS, GRAPH_THRESHOLD
from sewerlens.serving.grouping import GROUP, gains_from_groups

# Compiling for groups costs about what it then saves on this many canvases.
_BACKLOG_BEFORE_GROUPING = 200


class CpuNetwork:
    """One graph, which runs canvases singly, or in groups once a backlog has made that pay."""

    def __init__(self, graph: Path | bytes, threads: int) -> None:
        self._single = _Compiled(graph, threads, 1)
        self._group: _Compiled | None = None
        self._backlog = 0

        def compile_for_groups() -> None:
            self._group = _Compiled(graph, threads, GROUP)

        # On a thread of its own, so that no request waits for it.
        self._compiler = threading.Thread(target=compile_for_groups)

    def __call__(
        self, canvases: NDArray[np.uint8], min_score: float = 0, *, features: bool = False
    ) -> list[NDArray[Any]]:
        """Canvases [B, H, W, 3] to candidate boxes [B, K, 4], scores [B, K] and classes [B, K].

        Candidates under `min_score` are not worked out in full, and score 0. With `features`, a
        graph that has them also gives those, [B, channels, rows, columns].
        """
        count, height, width, _ = canvases.shape
        if count >= GROUP and gains_from_groups(width, height):
            self._backlog += count
            if self._backlog > _BACKLOG_BEFORE_GROUPING and not self._compiler.ident:
                self._compiler.start()
        wanted = self._single.outputs[: None if features else len(GRAPH_OUTPUTS)]
        results = [np.empty((count, *out.shape[1:]), out.dtype) for out in wanted]
        done = 0
        while done < count:
            compiled = self._group if self._group and count - done >= GROUP else self._single
            rows = slice(done, done + compiled.batch)
            compiled.run(canvases[rows], min_score)
            for result, output in zip(results, compiled.outputs, strict=False):
                result[rows] = output
            done = rows.stop
        return results


class _Compiled:
    """The graph for one batch size, since a fixed shape is faster. `run` refills `outputs`."""

    def __init__(self, graph: Path | bytes, threads: int, batch: int) -> None:
        core = openvino.Core()
        model = core.read_model(graph)
        sides = [side.get_length() for side in list(model.input(GRAPH_INPUT).partial_shape)[1:]]
        model.reshape({GRAPH_INPUT: [batch, *sides]})
        settings = {
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": 1,
            # OpenVINO would otherwise pick bf16, which is too coarse for box coordinates.
            "INFERENCE_PRECISION_HINT": "f32",
            # Every instance would pin itself to the same first cores.
            "ENABLE_CPU_PINNING": False,
        }
        self.batch = batch
        self._request = core.compile_model(model, "CPU", settings).create_infer_request()
        names = (port.any_name for port in model.inputs)
        self._inputs = {name: self._request.get_tensor(name).data for name in names}
        present = {name for port in model.outputs for name in port.names}
        self.outputs = [
            self._request.get_tensor(name).data
            for name in (*GRAPH_OUTPUTS, GRAPH_FEATURES)
            if name in present
        ]

    def run(self, canvases: NDArray[np.uint8], min_score: float) -> None:
        given = {GRAPH_INPUT: canvases, GRAPH_THRESHOLD: min_score}
        for name, tensor in self._inputs.items():
            tensor[:] = given[name]
        self._request.infer(share_outputs=True)
