"""The export target whose network stage is a TensorRT plan."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from tritonclient.grpc import model_config_pb2 as pb

from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import MAX_BATCH
from sewerlens.core.extras import missing, require
from sewerlens.core.manifest import Precision
from sewerlens.exporting.gpu.builder import Builder
from sewerlens.exporting.gpu.plans import Plans
from sewerlens.serving.layout import Stage

# Triton records a CUDA graph for these, for 1 and for the largest batch, and for no others.
_PREFERRED_BATCHES = (2, 4, 8, MAX_BATCH)
_BATCHING_DELAY_MICROSECONDS = 500
# One computes while the other copies.
_NETWORK_INSTANCES = 2
_CORES_PER_NMS_INSTANCE = 4


@dataclass(frozen=True)
class TensorRt:
    """CUDA graphs are off unless asked for; docs/tensorrt.md gives the reason."""

    plans: Plans
    cuda_graphs: bool = False

    @classmethod
    def on_this_gpu(
        cls,
        cache: Path | None = None,
        cuda_graphs: bool = False,
        say: Callable[[str], None] = lambda message: None,
    ) -> "TensorRt":
        """The target for this machine, or an error that says what it lacks."""
        job = "Export on an NVIDIA GPU"
        require("tensorrt", job)
        from sewerlens.exporting.gpu.device import Gpu

        gpu = Gpu()
        if not find_spec("tensorrt"):  # Only now: it is gigabytes, and useless without a GPU.
            raise missing("tensorrt", job)
        return cls(Plans(Builder(import_module("tensorrt")), gpu, cache, say), cuda_graphs)

    def default_precision(self, bundle: Bundle) -> Precision:
        return "fp16"

    def write_network(self, bundle: Bundle, precision: Precision, folder: Path) -> None:
        self.plans.write(bundle, precision, folder)

    def fit(self, config: pb.ModelConfig, stage: Stage, cores: int) -> pb.ModelConfig:
        if stage != "network":
            # Decoding is what limits a GPU, so it gets the cores that NMS and Triton leave.
            nms = -(-cores // _CORES_PER_NMS_INSTANCE)
            count = nms if stage == "nms" else max(2, cores - nms - 1)
            config.instance_group.add(count=count, kind=pb.ModelInstanceGroup.KIND_CPU)
            return config
        config.ClearField("backend")
        config.ClearField("parameters")
        del config.input[1:]  # A plan takes no threshold: skipping work gains nothing on a GPU.
        config.platform = "tensorrt_plan"
        # Only the GPU that made the plan is sure to load it.
        config.instance_group.add(
            count=_NETWORK_INSTANCES, kind=pb.ModelInstanceGroup.KIND_GPU, gpus=[0]
        )
        config.dynamic_batching.preferred_batch_size[:] = _PREFERRED_BATCHES
        config.dynamic_batching.max_queue_delay_microseconds = _BATCHING_DELAY_MICROSECONDS
        if self.cuda_graphs:
            config.optimization.cuda.graphs = True
        full = config.model_warmup.add()
        full.CopyFrom(config.model_warmup[0])
        full.name, full.batch_size = "full_batch", MAX_BATCH
        return config
