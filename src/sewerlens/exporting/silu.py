"""Replaces SiLU by a curve without an exponential, which is much of YOLOX's time in INT8."""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from sewerlens.core.manifest import Record
from sewerlens.exporting.graph import Constants, replace_nodes


class Curve(Record):
    """A bent line into a hard swish. OpenVINO fuses each of its steps into the convolution."""

    gain: float
    knee: float
    leak: float
    shift: float
    scale: float
    offset: float

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """What the nodes of `replace_silus` compute."""
        line = self.gain * values + self.knee
        bent = np.where(line > 0, line, self.leak * line) + self.shift
        return self.scale * bent * np.clip(bent / 6 + 0.5, 0, 1) + self.offset


def find_silus(graph: onnx.GraphProto) -> dict[str, tuple[onnx.NodeProto, onnx.NodeProto]]:
    """By the tensor that it reads, each SiLU's Sigmoid and Mul."""
    gates = {node.output[0]: node for node in graph.node if node.op_type == "Sigmoid"}
    return {
        node.input[0]: (gate, node)
        for node in graph.node
        if node.op_type == "Mul" and (gate := gates.get(node.input[1]))
        if gate.input[0] == node.input[0]
    }


def replace_silus(graph: onnx.GraphProto, constants: Constants, curves: dict[str, Curve]) -> None:
    """Put each curve in the place of the SiLU that reads its tensor."""
    replacements: dict[str, list[onnx.NodeProto]] = {}
    for tensor, (gate, product) in find_silus(graph).items():
        if tensor in curves:
            replacements[gate.output[0]] = []
            replacements[product.output[0]] = _nodes(curves[tensor], product, constants)
    nodes = (replacements.get(node.output[0], [node]) for node in graph.node)
    replace_nodes(graph, [node for some in nodes for node in some])


def _nodes(curve: Curve, product: onnx.NodeProto, constants: Constants) -> list[onnx.NodeProto]:
    tensor, result = product.input[0], product.output[0]
    for name, value in curve:
        constants[f"{result}.{name}"] = np.array(value, np.float32)
    steps = [
        helper.make_node("Mul", [f"{result}.gain"], []),
        helper.make_node("Add", [f"{result}.knee"], []),
        helper.make_node("LeakyRelu", [], [], alpha=curve.leak),
        helper.make_node("Add", [f"{result}.shift"], []),
        helper.make_node("HardSwish", [], []),
        helper.make_node("Mul", [f"{result}.scale"], []),
        helper.make_node("Add", [f"{result}.offset"], []),
    ]
    for at, step in enumerate(steps):
        step.input.insert(0, tensor)
        tensor = step.name = result if step is steps[-1] else f"{result}.step{at}"
        step.output.append(tensor)
    return steps
