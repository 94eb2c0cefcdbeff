"""A bundle's ONNX graph, joined with its weights and made ready to run in FP32."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper
from safetensors.numpy import load_file

from sewerlens.core.bundle import GRAPH, WEIGHTS

Constants = dict[str, NDArray[Any]]


def load_graph(bundle_folder: Path) -> tuple[onnx.ModelProto, Constants]:
    """The graph without initializers, and their values, with batch normalisation folded away."""
    # The weights are taken by name, so a graph cannot make this read any other file.
    model = onnx.load(bundle_folder / GRAPH, load_external_data=False)
    weights = load_file(bundle_folder / WEIGHTS)
    constants = {
        tensor.name: weights[tensor.name]
        if tensor.data_location == onnx.TensorProto.EXTERNAL
        else numpy_helper.to_array(tensor)
        for tensor in model.graph.initializer
    }
    model.graph.ClearField("initializer")
    fold_constants(model.graph, constants)
    return model, constants


def with_constants(model: onnx.ModelProto, constants: Constants) -> onnx.ModelProto:
    """Put the constants that the graph uses into it, and return it."""
    branches = (field.g for node in model.graph.node for field in node.attribute)
    used = {name for part in (model.graph, *branches) for node in part.node for name in node.input}
    model.graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in constants.items() if name in used
    )
    return model


def replace_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    """Make `nodes` the graph's nodes, in that order."""
    graph.ClearField("node")
    graph.node.extend(nodes)


def upstream_of(graph: onnx.GraphProto, tensors: Iterable[str]) -> set[str]:
    """Those tensors, and every one that they are computed from."""
    needed = set(tensors)
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
    return needed


def feeding_a_convolution(graph: onnx.GraphProto) -> set[str]:
    """Every tensor on the way to some convolution."""
    convolutions = (node for node in graph.node if node.op_type == "Conv")
    return upstream_of(graph, (name for node in convolutions for name in node.input))


def fold_constants(graph: onnx.GraphProto, constants: Constants) -> None:
    """Widen FP16 weights, and fold each batch normalisation into its convolution."""
    readers = [name for node in graph.node for name in node.input]
    convolutions: dict[str, onnx.NodeProto] = {}
    kept = []
    for node in graph.node:
        source = node.input[0] if node.input else ""
        if node.op_type == "Cast" and source in constants and constants[source].dtype == np.float16:
            constants[node.output[0]] = constants.pop(source).astype(np.float32)
        elif (
            node.op_type == "BatchNormalization"
            and source in convolutions
            and readers.count(source) == 1
        ):
            _fold_normalisation(convolutions[source], node, constants)
        else:
            kept.append(node)
            if node.op_type == "Conv":
                convolutions[node.output[0]] = node
    replace_nodes(graph, kept)


def _fold_normalisation(conv: onnx.NodeProto, norm: onnx.NodeProto, constants: Constants) -> None:
    gamma, beta, mean, variance = (constants[name] for name in norm.input[1:])
    epsilon = next((field.f for field in norm.attribute if field.name == "epsilon"), 1e-5)
    gain = gamma / np.sqrt(variance + np.float32(epsilon))
    bias = constants[conv.input[2]] if len(conv.input) > 2 else np.float32(0)
    folded = (f"{conv.name}.weight", f"{conv.name}.bias")
    constants[folded[0]] = constants[conv.input[1]] * gain[:, None, None, None]
    constants[folded[1]] = (bias - mean) * gain + beta
    conv.input[1:] = folded
    conv.output[0] = norm.output[0]
