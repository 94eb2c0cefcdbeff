"""The second stage on a CPU: canvases to candidates."""

from pathlib import Path

import numpy as np

from sewerlens.core.contract import GRAPH_FEATURES, GRAPH_INPUT, GRAPH_OUTPUTS, GRAPH_THRESHOLD
from sewerlens.serving.layout import NETWORK_FILE, THREADS_PARAMETER
from sewerlens.serving.runtime import CpuNetwork
from sewerlens.serving.stages.base import Stage, Tensors


class TritonPythonModel(Stage):
    """Runs the exported graph with OpenVINO, on all the requests of a batch together."""

    joins_requests = True

    def load(self, settings: dict[str, str], folder: Path) -> None:
        self._network = CpuNetwork(folder / NETWORK_FILE, int(settings[THREADS_PARAMETER]))
        self._default = np.array([settings.get(GRAPH_THRESHOLD, 0)], np.float32)

    def run(self, inputs: Tensors, with_features: bool) -> Tensors:
        # A threshold that the last stage will refuse must not spoil other clients' results here.
        lowest = np.nan_to_num(inputs.get(GRAPH_THRESHOLD, self._default)).min().clip(0, 1)
        canvases = inputs[GRAPH_INPUT]
        results = self._network(canvases, lowest, features=with_features)
        outputs = dict(zip((*GRAPH_OUTPUTS, GRAPH_FEATURES), results, strict=False))
        if GRAPH_FEATURES in self.output_names and not with_features:
            # An ensemble waits for every output, and empty tensors have crashed Triton.
            outputs[GRAPH_FEATURES] = np.zeros((len(canvases), 1, 1, 1), np.float16)
        return outputs
