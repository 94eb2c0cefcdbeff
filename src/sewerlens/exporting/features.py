"""Gives any bundle's graph one more output: a compact grid of its trunk's features."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from sewerlens.core.bundle import GRAPH
from sewerlens.core.contract import FEATURE_CHANNELS, FEATURE_STRIDE, GRAPH_FEATURES
from sewerlens.exporting.graph import Constants
from sewerlens.exporting.int8 import WEIGHT_LIMIT

# Shapes are worked out from constants no larger than this; weights count by their shape alone.
_LARGEST_SETTING = 16


class Trunk(NamedTuple):
    """The last map with one cell for `FEATURE_STRIDE` pixels, by the node that shrinks it."""

    reader: str
    channels: int
    rows: int
    columns: int


def find_trunk(bundle_folder: Path) -> Trunk | None:
    """None for a network with no such map."""
    model = onnx.load(bundle_folder / GRAPH, load_external_data=False)
    graph = model.graph
    settings = []
    for tensor in graph.initializer:
        if (
            tensor.data_location == TensorProto.EXTERNAL
            or math.prod(tensor.dims) > _LARGEST_SETTING
        ):
            graph.input.append(
                helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            )
        else:
            settings.append(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
    graph.ClearField("initializer")
    graph.initializer.extend(settings)
    graph = onnx.shape_inference.infer_shapes(model).graph
    shapes = {
        tensor.name: [side.dim_value for side in tensor.type.tensor_type.shape.dim]
        for tensor in (*graph.input, *graph.value_info)
    }
    grid = [-(-side // FEATURE_STRIDE) for side in shapes[graph.input[0].name][1:3]]
    for node in graph.node:
        if node.op_type == "Conv":
            before, after = (shapes.get(name, []) for name in (node.input[0], node.output[0]))
            # A layer that pools its map to one cell, to weigh channels, is not the next stage.
            if before[2:] == grid and before[1] and after[2:] and 1 < after[2] < grid[0]:
                return Trunk(node.name, *before[1:])
    return None


def _projection(channels: int) -> tuple[NDArray[np.int8], np.float32]:
    """1x1 filters, in steps of the size given, that keep the distances between cells.

    They are cosines with random signs: orthogonal, which adds less noise than filters that are
    wholly random, and fitted to no data.
    """
    size = max(channels, FEATURE_CHANNELS)
    # RandomState's stream is frozen, so every release and replica draws the same.
    rng = np.random.RandomState(0)
    frequencies, signs = rng.permutation(size)[:FEATURE_CHANNELS], rng.choice([-1, 1], channels)
    cosines = np.cos(np.pi / size * np.outer(frequencies + 0.5, np.arange(channels) + 0.5))
    rounded = np.rint(WEIGHT_LIMIT * signs * cosines).astype(np.int8)
    return rounded[..., None, None], np.float32(math.sqrt(2 / size) / WEIGHT_LIMIT)


def add_features(graph: onnx.GraphProto, constants: Constants, trunk: Trunk) -> None:
    """Add the output, FP16 [B, FEATURE_CHANNELS, rows, columns], to a graph of any precision."""
    source, filters = next(node for node in graph.node if node.name == trunk.reader).input[:2]
    maker = next(node for node in graph.node if source in node.output)
    rounded, step = _projection(trunk.channels)
    weights, summed = "features.weights", "features.summed"
    if maker.op_type == "DequantizeLinear":
        parts = {"rounded": rounded, "scale": np.array(step), "zero": np.int8(0)}
        names = [f"{weights}.{part}" for part in parts]
        constants.update(zip(names, map(np.asarray, parts.values()), strict=True))
        graph.node.append(helper.make_node("DequantizeLinear", names, [weights], weights))
    else:
        # In the precision of the layer that reads the same map.
        constants[weights] = (rounded * step).astype(constants.get(filters, step).dtype)
    graph.node.append(helper.make_node("Conv", [source, weights], [summed], summed))
    graph.node.append(
        helper.make_node("Cast", [summed], [GRAPH_FEATURES], GRAPH_FEATURES, to=TensorProto.FLOAT16)
    )
    shape = ["batch", FEATURE_CHANNELS, trunk.rows, trunk.columns]
    graph.output.append(helper.make_tensor_value_info(GRAPH_FEATURES, TensorProto.FLOAT16, shape))  # type: ignore[arg-type]
