"""Runs a family-neutral ONNX graph on the CPU with OpenVINO."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import openvino
from numpy.typing import NDArray

from sewerlens.core.contract import GRAPH_FEATURES, GRAPH_INPUT, GRAPH_OUTPUTS, GRAPH_THRESHOLD
from sewerlens.serving.compiling import Settings, compile_cached
from sewerlens.serving.grouping import GROUP, gains_from_groups

# Loading the form for groups costs about what it then saves on this many canvases.
_BACKLOG_BEFORE_GROUPING = 100


class CpuNetwork:
    """One graph, which runs canvases singly, or in groups once a backlog has made that pay.

    A file's compiled forms are cached. Bytes are for a graph that is only being tried.
    """

    def __init__(self, graph: Path | bytes, threads: int) -> None:
        self._graph, self._threads = graph, threads
        self._single = _Compiled(graph, threads, 1)
        self._group: _Compiled | None = None
        self._backlog = 0
        _, height, width, _ = self._single.inputs[GRAPH_INPUT].shape
        self._gains_from_groups = gains_from_groups(width, height)
        # Requests can wait for it to come from the cache, but not for it to be compiled.
        if self._gains_from_groups and isinstance(graph, Path) and not self._single.was_cached:
            self._group = _Compiled(graph, threads, GROUP)

    def __call__(
        self, canvases: NDArray[np.uint8], min_score: float = 0, *, features: bool = False
    ) -> list[NDArray[Any]]:
        """Canvases [B, H, W, 3] to candidate boxes [B, K, 4], scores [B, K] and classes [B, K].

        Candidates under `min_score` are not worked out in full, and score 0. With `features`, a
        graph that has them also gives those, [B, channels, rows, columns].
        """
        count = len(canvases)
        if count >= GROUP and self._gains_from_groups and not self._group:
            self._backlog += count
            if self._backlog > _BACKLOG_BEFORE_GROUPING:
                self._group = _Compiled(self._graph, self._threads, GROUP)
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
        def read(core: openvino.Core) -> openvino.Model:
            model = core.read_model(graph)
            sides = [side.get_length() for side in list(model.input(GRAPH_INPUT).partial_shape)[1:]]
            model.reshape({GRAPH_INPUT: [batch, *sides]})
            return model

        settings: Settings = {
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": 1,
            # OpenVINO would otherwise pick bf16, which is too coarse for box coordinates.
            "INFERENCE_PRECISION_HINT": "f32",
            # Every instance would pin itself to the same first cores.
            "ENABLE_CPU_PINNING": False,
        }
        self.batch = batch
        if isinstance(graph, Path):
            key = [hashlib.sha256(graph.read_bytes()).hexdigest(), batch]
            model, self.was_cached = compile_cached(key, read, settings)
        else:
            core = openvino.Core()
            model, self.was_cached = core.compile_model(read(core), "CPU", settings), False
        self._request = model.create_infer_request()
        names = (port.any_name for port in model.inputs)
        self.inputs = {name: self._request.get_tensor(name).data for name in names}
        present = {name for port in model.outputs for name in port.names}
        self.outputs = [
            self._request.get_tensor(name).data
            for name in (*GRAPH_OUTPUTS, GRAPH_FEATURES)
            if name in present
        ]

    def run(self, canvases: NDArray[np.uint8], min_score: float) -> None:
        given = {GRAPH_INPUT: canvases, GRAPH_THRESHOLD: min_score}
        for name, tensor in self.inputs.items():
            tensor[:] = given[name]
        self._request.infer(share_outputs=True)
