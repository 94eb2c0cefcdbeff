"""Runs TensorRT's graphs on the CPU, with their rounding, to measure them without a GPU."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import helper

from sewerlens.core.contract import GRAPH_INPUT, GRAPH_OUTPUTS
from sewerlens.core.decoding import Pixels
from sewerlens.core.manifest import Precision
from sewerlens.core.privacy import opt_out_of_telemetry
from sewerlens.exporting.gpu.graphs import derive_for_gpu


def simulate(bundle_folder: Path, precision: Precision) -> Callable[[Pixels], list[NDArray[Any]]]:
    """Canvases [B, H, W, 3] to the graph's three outputs. Needs ONNX Runtime."""
    opt_out_of_telemetry()
    import onnxruntime

    model = onnx.shape_inference.infer_shapes(derive_for_gpu(bundle_folder, precision))
    # Between two layers that it runs in FP32, ONNX Runtime skips the rounding to FP16, unless
    # the tensor is also an output.
    model.graph.output.extend(
        helper.make_value_info(tensor.name, tensor.type)
        for tensor in model.graph.value_info
        if tensor.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return lambda canvases: session.run(list(GRAPH_OUTPUTS), {GRAPH_INPUT: canvases})
