"""Has NNCF place and calibrate the INT8 quantizers, and records what it chose."""

from collections import defaultdict
from collections.abc import Sequence

import nncf
import onnx
from nncf.quantization.range_estimator import RangeEstimatorParametersSet
from onnx import numpy_helper

from sewerlens.core.contract import GRAPH_INPUT
from sewerlens.core.decoding import Pixels
from sewerlens.exporting.graph import feeding_a_convolution
from sewerlens.exporting.int8 import Calibration, Quantizer
from sewerlens.packing.quiet import quietly


def calibrate(model: onnx.ModelProto, canvases: Sequence[Pixels]) -> Calibration:
    """Measure the FP32 graph's activations on training canvases, each [H, W, 3]."""
    with quietly():
        quantized = nncf.quantize(
            model,
            nncf.Dataset([{GRAPH_INPUT: canvas[None]} for canvas in canvases]),
            preset=nncf.QuantizationPreset.MIXED,
            target_device=nncf.TargetDevice.CPU,
            subset_size=len(canvases),
            ignored_scope=nncf.IgnoredScope(names=_outer_nodes(model.graph), validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                # Only the ranges are kept, so corrected biases would be thrown away.
                disable_bias_correction=True,
                # The default, the mean of each frame's extremes, clips the clearest defects.
                activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
            ),
        )
    return Calibration(frames=len(canvases), quantizers=tuple(_quantizers(quantized.graph)))


def _outer_nodes(graph: onnx.GraphProto) -> list[str]:
    """Nodes before the first convolution or after the last: normalisation, decoding and top-K."""
    feeding = feeding_a_convolution(graph)
    fed: set[str] = set()
    outer = []
    for node in graph.node:
        if node.op_type == "Conv" or fed.intersection(node.input):
            fed.update(node.output)
        if node.op_type != "Conv" and not (fed & feeding).intersection(node.output):
            outer.append(node.name)
    return outer


def _quantizers(graph: onnx.GraphProto) -> list[Quantizer]:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    quantizers = []
    for node in graph.node:
        if node.op_type == "QuantizeLinear" and node.input[0] not in constants:
            scale, zero_point = (numpy_helper.to_array(constants[name]) for name in node.input[1:])
            if (
                scale.size > 1
            ):  # Per channel, before a depthwise layer, which gains nothing from it.
                continue
            restored = readers[node.output[0]][0].output[0]
            quantizers.append(
                Quantizer(
                    tensor=node.input[0],
                    readers=tuple(reader.name for reader in readers[restored]),
                    scale=scale.item(),
                    zero_point=zero_point.item(),
                    dtype="int8" if zero_point.dtype.kind == "i" else "uint8",
                )
            )
    return quantizers
