"""Normalises and rounds the pixels as they lie in memory, in whole rows.

OpenVINO would otherwise part the colours for that, and interleave them again to convolve.
"""

import itertools

import numpy as np
import onnx
from onnx import helper

from sewerlens.core.contract import GRAPH_INPUT
from sewerlens.exporting.graph import Constants, replace_nodes

_STEPS = ["Cast", "Transpose", "Sub", "Mul", "QuantizeLinear", "DequantizeLinear"]


def normalise_in_rows(graph: onnx.GraphProto, constants: Constants) -> None:
    """The same arithmetic in another order of axes. A graph that starts otherwise is left alone."""
    nodes = list(graph.node)
    start = next(at for at, node in enumerate(nodes) if node.op_type == "Cast")
    steps = nodes[start : start + len(_STEPS)]
    if [node.op_type for node in steps] != _STEPS:
        return
    cast, transpose, subtract, multiply, quantize, restore = steps
    _, height, width, colours = (
        side.dim_value for side in graph.input[0].type.tensor_type.shape.dim
    )
    constants["rows.shape"] = np.array([-1, height, width * colours])
    constants["pixels.shape"] = np.array([-1, height, width, colours])
    for node in (subtract, multiply):
        constants[node.input[1]] = np.tile(constants[node.input[1]].ravel(), width)

    to_rows = helper.make_node("Reshape", [GRAPH_INPUT, "rows.shape"], ["rows"])
    to_pixels = helper.make_node("Reshape", ["", "pixels.shape"], ["pixels"])
    restore.output[0], transpose.output[0] = transpose.output[0], restore.output[0]
    chain = [to_rows, cast, subtract, multiply, quantize, to_pixels, restore, transpose]
    for maker, reader in itertools.pairwise(chain):
        reader.input[0] = maker.output[0]
    replace_nodes(graph, nodes[:start] + chain + nodes[start + len(_STEPS) :])
