"""Gives a CPU graph the lowest score that is wanted, so that it can leave out needless work.

Candidates from that score up are exactly what they would have been. The others score 0.
"""

import copy

import numpy as np
import onnx
from onnx import helper

from sewerlens.core.contract import GRAPH_THRESHOLD
from sewerlens.exporting.graph import Constants, replace_nodes, upstream_of

_FLOAT = onnx.TensorProto.FLOAT


def add_threshold(graph: onnx.GraphProto, constants: Constants) -> None:
    """Add the input, which is one number for the whole batch."""
    graph.input.append(helper.make_tensor_value_info(GRAPH_THRESHOLD, _FLOAT, [1]))
    _zero_low_scores(graph, constants)
    convolved = {node.output[0] for node in graph.node if node.op_type == "Conv"}
    # Each of YOLOX's levels ends by stacking its box, objectness and class maps.
    levels = [
        tuple(node.input)
        for node in graph.node
        if node.op_type == "Concat" and len(node.input) == 3 and convolved.issuperset(node.input)
    ]
    for _, objectness, classes in levels:
        if _channels(graph, constants, objectness) == 1:
            _guard_class_tower(graph, constants, objectness, classes)


def _zero_low_scores(graph: onnx.GraphProto, constants: Constants) -> None:
    """TopK is also several times faster when most of its input is equal."""
    nodes = list(graph.node)
    at, top = next((at, node) for at, node in enumerate(nodes) if node.op_type == "TopK")
    constants["no_score"] = np.array(0, np.float32)
    nodes[at:at] = [
        _node("Less", [top.input[0], GRAPH_THRESHOLD], "unwanted"),
        _node("Where", ["unwanted", "no_score", top.input[0]], "wanted_scores"),
    ]
    top.input[0] = "wanted_scores"
    replace_nodes(graph, nodes)


def _guard_class_tower(
    graph: onnx.GraphProto, constants: Constants, objectness: str, classes: str
) -> None:
    """No score is above its cell's objectness, so a level with none high needs no classes."""
    shared = upstream_of(graph, [objectness])
    own = upstream_of(graph, [classes]) - shared
    tower = [copy.deepcopy(node) for node in graph.node if node.output[0] in own]
    # OpenVINO keeps a branch in INT8 only if its input is still rounded on the way in.
    read = {name for node in tower for name in node.input}
    entries = [
        copy.deepcopy(node)
        for node in graph.node
        if node.op_type == "DequantizeLinear" and node.output[0] in read & shared
    ]
    run = entries + tower
    renamed = {node.output[0]: f"{classes}.{node.output[0]}" for node in run}
    for node in run:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.name = node.output[0] = renamed[node.output[0]]
    copies = [objectness] * _channels(graph, constants, classes)
    skip = [_node("Concat", copies, f"{classes}.skipped", axis=1)]

    peak, best, wanted = (f"{classes}.{part}" for part in ("peak", "best", "wanted"))
    guard = [
        _node("ReduceMax", [objectness], peak, keepdims=0),
        _node("Sigmoid", [peak], best),
        _node("GreaterOrEqual", [best, GRAPH_THRESHOLD], wanted),
        _node("If", [wanted], classes, then_branch=_branch(run), else_branch=_branch(skip)),
    ]
    nodes = [node for node in graph.node if node.output[0] not in own]
    at = next(at for at, node in enumerate(nodes) if classes in node.input)
    replace_nodes(graph, nodes[:at] + guard + nodes[at:])


def _channels(graph: onnx.GraphProto, constants: Constants, convolved: str) -> int:
    """A predictor has a bias for each of its channels."""
    conv = next(node for node in graph.node if node.output[0] == convolved)
    return len(constants[conv.input[2]])


def _branch(nodes: list[onnx.NodeProto]) -> onnx.GraphProto:
    result = nodes[-1].output[0]
    return helper.make_graph(
        nodes, result, [], [helper.make_tensor_value_info(result, _FLOAT, None)]
    )


def _node(kind: str, inputs: list[str], output: str, **attributes: object) -> onnx.NodeProto:
    return helper.make_node(kind, inputs, [output], output, **attributes)  # type: ignore[arg-type]
