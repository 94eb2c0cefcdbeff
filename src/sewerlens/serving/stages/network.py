"""The second stage on a CPU: canvases to candidates."""

from pathlib import Path

from sewerlens.core.contract import GRAPH_INPUT, GRAPH_OUTPUTS
from sewerlens.serving.layout import NETWORK_FILE, THREADS_PARAMETER
from sewerlens.serving.runtime import CpuNetwork
from sewerlens.serving.stages.base import Stage, Tensors


class TritonPythonModel(Stage):
    """Runs the exported graph with OpenVINO."""

    def load(self, settings: dict[str, str], folder: Path) -> None:
        self._network = CpuNetwork(folder / NETWORK_FILE, int(settings[THREADS_PARAMETER]))

    def run(self, inputs: Tensors) -> Tensors:
        return dict(zip(GRAPH_OUTPUTS, self._network(inputs[GRAPH_INPUT]), strict=True))
