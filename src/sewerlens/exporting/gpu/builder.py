"""Has TensorRT turn a graph into a plan. The same calls serve 10.12, 11 and TensorRT-RTX."""

import ctypes
import sys
from types import ModuleType
from typing import Any, NamedTuple

from sewerlens.core.contract import GRAPH_INPUT, MAX_BATCH
from sewerlens.core.errors import ServerError

# The batch for which kernels are chosen. A server under load gathers about this many.
_TYPICAL_BATCH = 8


class Built(NamedTuple):
    """A plan, the timing cache after building it, and each tensor's type and shape by name."""

    plan: bytes
    timings: bytes
    tensors: dict[str, tuple[str, tuple[int, ...]]]


class Builder:
    """Wraps `tensorrt` or `tensorrt_rtx`, whose calls fail by returning None or False."""

    def __init__(self, trt: ModuleType) -> None:
        self.trt = trt
        self.logger = trt.Logger(trt.Logger.ERROR)

    @property
    def version(self) -> str:
        """Of the library that is loaded, which may differ from its Python bindings'."""
        library = ctypes.CDLL(sys.modules[self.trt.Builder.__module__].__file__)
        parts = ("Major", "Minor", "Patch", "Build")
        return ".".join(str(getattr(library, f"getInferLib{part}Version")()) for part in parts)

    def build(self, graph: bytes, timings: bytes = b"") -> Built:
        """A plan for batches from 1 to the contract's largest, in the graph's own precision."""
        trt = self.trt
        builder = trt.Builder(self.logger)
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, self.logger)
        if not parser.parse(graph):
            raise ServerError(f"TensorRT refused the graph: {parser.get_error(0).desc()}")

        config = builder.create_builder_config()
        # Otherwise FP32 layers keep only FP16's ten bits.
        config.clear_flag(trt.BuilderFlag.TF32)
        profile = builder.create_optimization_profile()
        canvas = tuple(network.get_input(0).shape)[1:]
        profile.set_shape(
            GRAPH_INPUT, *((size, *canvas) for size in (1, _TYPICAL_BATCH, MAX_BATCH))
        )
        config.add_optimization_profile(profile)
        cache = config.create_timing_cache(timings)
        if cache is None or not config.set_timing_cache(cache, False):
            cache = config.create_timing_cache(b"")  # A damaged cache costs only time.
            config.set_timing_cache(cache, False)

        plan = succeeded(builder.build_serialized_network(network, config), "build a plan")
        tensors = [*map(network.get_input, range(network.num_inputs))]
        tensors += map(network.get_output, range(network.num_outputs))
        return Built(
            bytes(plan),
            bytes(cache.serialize()),
            {one.name: (one.dtype.name, tuple(one.shape)) for one in tensors},
        )


def succeeded(result: Any, task: str) -> Any:
    """The result of a TensorRT call, unless it stands for a failure."""
    if result is None or result is False:
        raise ServerError(f"TensorRT could not {task}; its own message is above")
    return result
