"""The second step on a CPU: canvases to candidates."""

import numpy as np

from sewerlens.core.contract import GRAPH_FEATURES, GRAPH_INPUT, GRAPH_OUTPUTS, GRAPH_THRESHOLD
from sewerlens.serving.layout import NETWORK_FILE, THREADS_PARAMETER
from sewerlens.serving.runtime import CpuNetwork
from sewerlens.serving.stages.base import Stage
from sewerlens.serving.stages.step import JoiningStep, StageSetup, Tensors


class Network(JoiningStep):
    """Runs the exported graph with OpenVINO, on all the requests of a batch together."""

    input_names = (GRAPH_INPUT, GRAPH_THRESHOLD)

    def __init__(self, setup: StageSetup) -> None:
        super().__init__(setup)
        settings = setup.settings
        self._network = CpuNetwork(setup.folder / NETWORK_FILE, int(settings[THREADS_PARAMETER]))
        self._default = np.array([settings.get(GRAPH_THRESHOLD, 0)], np.float32)

    def run(self, inputs: Tensors, with_features: bool) -> Tensors:
        # A threshold that the last step will refuse must not spoil other clients' results here.
        asked = inputs.get(GRAPH_THRESHOLD, self._default).ravel().tolist()
        lowest = min(score if 0 <= score <= 1 else 0 for score in asked)
        canvases = inputs[GRAPH_INPUT]
        results = self._network(canvases, lowest, features=with_features)
        outputs = dict(zip((*GRAPH_OUTPUTS, GRAPH_FEATURES), results, strict=False))
        if GRAPH_FEATURES in self.setup.output_names and not with_features:
            # An ensemble waits for every output, and empty tensors have crashed Triton.
            outputs[GRAPH_FEATURES] = np.zeros((len(canvases), 1, 1, 1), np.float16)
        return outputs


class TritonPythonModel(Stage):
    """That step as a stage of its own."""

    steps = (Network,)
