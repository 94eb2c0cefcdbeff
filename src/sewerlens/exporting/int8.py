"""Derives the INT8 graph, in Q/DQ form, from the FP32 graph and a bundle's calibration."""

from collections import defaultdict
from typing import Literal

import numpy as np
import onnx
from onnx import helper
from pydantic import Field

from sewerlens.core.manifest import Record
from sewerlens.exporting.graph import Constants, replace_nodes
from sewerlens.exporting.silu import Curve

# Seven bits: without VNNI, a CPU adds pairs of products in 16 bits, and full-range weights
# saturate there. This way the measured accuracy holds on every CPU.
WEIGHT_LIMIT = 63
# These only pick or move values, so calibration rounds before them and not again after.
_KEEP_VALUES = ("Concat", "MaxPool", "Resize", "Slice")


class Quantizer(Record):
    """How one activation is rounded on its way to the nodes named in `readers`."""

    tensor: str
    readers: tuple[str, ...]
    scale: float
    zero_point: int
    dtype: Literal["uint8", "int8"]


class Calibration(Record):
    """The contents of `calibration.json`. A CPU runs the `curves` in the place of SiLUs."""

    frames: int
    quantizers: tuple[Quantizer, ...]
    curves: dict[str, Curve] = Field(default_factory=dict)


def quantize(graph: onnx.GraphProto, constants: Constants, calibration: Calibration) -> None:
    """Round the calibrated activations, and the weights of each convolution that reads one."""
    by_reader = defaultdict(list)
    for index, quantizer in enumerate(calibration.quantizers):
        for reader in quantizer.readers:
            by_reader[reader].append((f"activation{index}", quantizer))
    nodes = []
    rounded: set[str] = set()
    for node in graph.node:
        for name, quantizer in by_reader[node.name]:
            if f"{name}.scale" not in constants:
                nodes += _round_activation(name, quantizer, constants)
            node.input[:] = [name if one == quantizer.tensor else one for one in node.input]
            rounded.add(name)
        if node.op_type in _KEEP_VALUES:
            sources = node.input if node.op_type == "Concat" else node.input[:1]
            if rounded.issuperset(sources):
                rounded.add(node.output[0])
        if node.op_type == "Conv" and node.input[0] in rounded:
            nodes.append(_round_weights(node, constants))
        nodes.append(node)
    replace_nodes(graph, nodes)


def _round_activation(
    name: str, quantizer: Quantizer, constants: Constants
) -> list[onnx.NodeProto]:
    scale, zero, rounded = f"{name}.scale", f"{name}.zero", f"{name}.rounded"
    constants[scale] = np.array(quantizer.scale, np.float32)
    constants[zero] = np.array(quantizer.zero_point, quantizer.dtype)
    if quantizer.dtype == "int8" and quantizer.zero_point:
        # The same levels, unsigned: OpenVINO gives wrong sums for signed ones with a zero point.
        constants[zero] = np.array(quantizer.zero_point + 128, np.uint8)
    return [
        helper.make_node("QuantizeLinear", [quantizer.tensor, scale, zero], [rounded], rounded),
        helper.make_node("DequantizeLinear", [rounded, scale, zero], [name], name),
    ]


def _round_weights(conv: onnx.NodeProto, constants: Constants) -> onnx.NodeProto:
    weights = constants[conv.input[1]]
    steps = np.maximum(np.abs(weights).max(axis=(1, 2, 3)) / WEIGHT_LIMIT, np.float32(1e-8))
    name = f"{conv.name}.int8"
    parts = [f"{name}.rounded", f"{name}.scale", f"{name}.zero"]
    # Each weight's rounding error is carried on to the next. Neighbouring inputs are alike, so the
    # errors then cancel; plain rounding to seven bits puts scores three times as far from FP32's.
    totals = np.rint((weights.reshape(len(steps), -1) / steps[:, None]).cumsum(axis=1))
    totals[:, 1:] -= totals[:, :-1].copy()
    constants[parts[0]] = totals.astype(np.int8).reshape(weights.shape)
    constants[parts[1]] = steps.astype(np.float32)
    constants[parts[2]] = np.zeros(len(steps), np.int8)
    conv.input[1] = name
    return helper.make_node("DequantizeLinear", parts, [name], name, axis=0)
