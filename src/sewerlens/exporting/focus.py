"""Folds YOLOX's Focus layer into the convolution after it, which saves slicing every frame."""

import numpy as np
import onnx
from onnx import helper

from sewerlens.exporting.graph import Constants, replace_nodes, upstream_of

# The (row, column) of each pixel in a 2x2 block, in the order that Focus stacks them.
_CORNERS = [(0, 0), (1, 0), (0, 1), (1, 1)]
_ROUNDING = ("QuantizeLinear", "DequantizeLinear")
# OpenVINO drops a rounding that leaves the pixels as they are, and then convolves them in FP32.
_NUDGE = 1.0001


def fold_focus(graph: onnx.GraphProto, constants: Constants) -> None:
    """A 3x3 filter over stacked 2x2 blocks is exactly a 6x6 filter of stride 2 over the pixels."""
    makers = {output: node for node in graph.node for output in node.output}
    conv = reader = next(node for node in graph.node if node.op_type == "Conv")
    while makers[reader.input[0]].op_type in _ROUNDING:
        reader = makers[reader.input[0]]
    stack = makers[reader.input[0]]
    if stack.op_type != "Concat":
        return
    sliced = [_sliced(name, makers, constants) for name in stack.input]
    if sliced != [(sliced[0][0], corner) for corner in _CORNERS]:
        return

    name = makers[conv.input[1]].input[0] if conv.input[1] not in constants else conv.input[1]
    filters = constants[name]
    # Axes: output, column in the block, row in the block, colour, row, column.
    blocks = filters.reshape(len(filters), 2, 2, 3, 3, 3).transpose(0, 3, 4, 2, 5, 1)
    constants[name] = blocks.reshape(len(filters), 3, 6, 6)
    reader.input[0] = sliced[0][0]
    if reader is not conv:
        constants[reader.input[1]] = np.asarray(constants[reader.input[1]] * _NUDGE, np.float32)
    conv.ClearField("attribute")
    conv.attribute.extend(helper.make_node("Conv", [], [], strides=[2, 2], pads=[2] * 4).attribute)
    needed = upstream_of(graph, (output.name for output in graph.output))
    replace_nodes(graph, [node for node in graph.node if needed.intersection(node.output)])


def _sliced(
    name: str, makers: dict[str, onnx.NodeProto], constants: Constants
) -> tuple[str, tuple[int | None, int | None]]:
    """The tensor of which `name` is every second row and column, and the first of each."""
    starts = {}
    while name in makers and (node := makers[name]).op_type == "Slice":
        settings = [constants[one].item() for one in node.input[1:] if one in constants]
        if len(settings) == 4 and settings[3] == 2:
            starts[settings[2]] = settings[0]
        name = node.input[0]
    return name, (starts.get(2), starts.get(3))
