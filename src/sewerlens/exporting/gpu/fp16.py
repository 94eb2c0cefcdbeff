"""Derives the FP16 graph. TensorRT takes each layer's precision from the graph alone."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from sewerlens.exporting.graph import Constants, feeding_a_convolution, replace_nodes

# What cannot overflow where its inputs did not. Sums of squares and box areas can, so all else
# stays in FP32. The first kind has settings, such as a resize's scales, after its one operand.
_ONE_OPERAND = {
    *("Relu", "LeakyRelu", "Sigmoid", "HardSigmoid", "HardSwish", "Identity"),
    *("MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax"),
    *("Resize", "Slice", "Split", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze"),
}
_ALL_OPERANDS = {"Conv", "Add", "Mul", "Concat", "Clip"}


def halve(graph: onnx.GraphProto, constants: Constants) -> None:
    """Run the convolutions and what lies between them in FP16, and box decoding in FP32."""
    trunk = feeding_a_convolution(graph)
    fixed = {"", *constants}
    halves: set[str] = set()
    converted: set[str] = set()
    nodes = []

    def as_type(name: str, half: bool) -> str:
        if not name or (name in halves) == half:
            return name
        twin = f"{name}.fp16" if half else f"{name}.fp32"
        if name in constants:
            constants[twin] = constants[name].astype(np.float16)
        elif twin not in converted:
            kind = TensorProto.FLOAT16 if half else TensorProto.FLOAT
            nodes.append(helper.make_node("Cast", [name], [twin], twin, to=kind))
        converted.add(twin)
        return twin

    for node in graph.node:
        if fixed.issuperset(node.input):
            fixed.update(node.output)
        operands = node.input[:1] if node.op_type in _ONE_OPERAND else list(node.input)
        varying = [name for name in operands if name not in fixed]
        if node.op_type == "Conv" or (
            node.op_type in _ONE_OPERAND | _ALL_OPERANDS
            and trunk.intersection(node.output)
            and halves.issuperset(varying)
            and 0 < len(varying) == len(set(varying))  # A square may overflow.
        ):
            node.input[: len(operands)] = [as_type(name, True) for name in operands]
            halves.update(node.output if node.op_type == "Split" else node.output[:1])
        else:
            node.input[:] = [as_type(name, False) for name in node.input]
        nodes.append(node)
    replace_nodes(graph, nodes)
