"""What differs between the machines that a repository can be written for."""

from pathlib import Path
from typing import Protocol

from tritonclient.grpc import model_config_pb2 as pb

from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import GRAPH_FEATURES
from sewerlens.core.manifest import Precision
from sewerlens.exporting.precisions import derive
from sewerlens.serving.layout import NETWORK_FILE, Stage
from sewerlens.serving.model_config import fit_to_cores


class Target(Protocol):
    """Something that runs the network stage."""

    def default_precision(self, bundle: Bundle) -> Precision:
        """The precision to serve when none is asked for."""

    def fit(self, config: pb.ModelConfig, stage: Stage, cores: int) -> pb.ModelConfig:
        """Set a stage's backend, batches and instances, and return it."""

    def write_network(self, bundle: Bundle, precision: Precision, folder: Path) -> None:
        """Fill the network stage's version folder."""


class _Cpu:
    """OpenVINO in Triton's Python backend."""

    def default_precision(self, bundle: Bundle) -> Precision:
        return bundle.manifest.precision

    def fit(self, config: pb.ModelConfig, stage: Stage, cores: int) -> pb.ModelConfig:
        for output in config.output:
            if output.name == GRAPH_FEATURES:
                output.dims[:] = [-1, -1, -1]  # Passed on only when they are asked for.
        return fit_to_cores(config, cores)

    def write_network(self, bundle: Bundle, precision: Precision, folder: Path) -> None:
        (folder / NETWORK_FILE).write_bytes(derive(bundle.folder, precision).SerializeToString())


CPU: Target = _Cpu()
