"""Takes the weights out of a YOLOX ONNX file, and proves that they mean the same here.

Layer names do not survive export, so convolutions are paired by the way that they are wired.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from torch import Tensor, nn

from sewerlens.core.canvas import Canvas
from sewerlens.core.errors import BundleError
from sewerlens.exporting.graph import Constants, fold_constants
from sewerlens.networks.yolox.blocks import ConvUnit
from sewerlens.networks.yolox.head import Cells
from sewerlens.networks.yolox.network import VARIANTS, Yolox
from sewerlens.packing.foreign.found import Found, outlines
from sewerlens.packing.samples import rendered_canvas

_TOLERANCE = 2e-3
# On so strange an input a few cells give huge boxes, which rounding alone moves.
_AGREEING_CELLS = 0.9

Filters = tuple[Tensor, Tensor]


def read_onnx(path: Path) -> Found:
    """The variant that is wired as the file is, with its weights."""
    model = _load(path)
    filters = _filters(model, path)
    shapes = [weight.shape for weight, _ in filters]
    class_count = shapes[-1][0] if shapes else 1
    for name, outline in outlines(class_count):
        order = _convolution_order(outline)
        if shapes == [outline.get_parameter(f"{layer}.weight").shape for layer in order]:
            network = Yolox(VARIANTS[name], class_count).eval()
            _load_folded(network, dict(zip(order, filters, strict=True)))
            sides = [side.dim_value for side in _image_input(model).type.tensor_type.shape.dim[2:]]
            canvas = (sides[1], sides[0]) if len(sides) == 2 and all(sides) else None
            _check_same_output(model, network, canvas or (VARIANTS[name].canvas,) * 2, path)
            return Found(name, network, canvas)
    raise BundleError(f"{path}: its layers are not those of {', '.join(VARIANTS)}")


def _load(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf")
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise BundleError(f"{path}: damaged, or not an ONNX file") from error
    if not model.graph.output:
        raise BundleError(f"{path}: damaged, or not an ONNX file")
    return model


def _image_input(model: onnx.ModelProto) -> onnx.ValueInfoProto:
    stored = {tensor.name for tensor in model.graph.initializer}
    return next(one for one in model.graph.input if one.name not in stored)


def _depth_first(ends: Iterable[Any], sources: Callable[[Any], Iterable[Any]]) -> Iterator[Any]:
    """Everything that `ends` depend on, each after its sources: the same order in any export."""
    seen = set()
    stack: list[tuple[Any, Iterator[Any]]] = [(None, iter(ends))]
    while stack:
        node = next(stack[-1][1], stack)
        if node is stack:
            yield stack.pop()[0]
        elif node is not None and node not in seen:
            seen.add(node)
            stack.append((node, iter(sources(node))))


def _filters(model: onnx.ModelProto, path: Path) -> list[Filters]:
    """Each convolution's weight and bias, with its batch normalisation folded in."""
    graph = onnx.GraphProto(node=model.graph.node)
    constants: Constants = {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
    for position, node in enumerate(graph.node):
        node.name = f"node{position}"
        if node.op_type == "Identity" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
    try:
        fold_constants(graph, constants)
        makers = {output: node for node in graph.node for output in node.output}
        tensors = _depth_first(
            (output.name for output in model.graph.output),
            lambda tensor: makers[tensor].input if tensor in makers else (),
        )
        stored = [
            [torch.tensor(constants[name]).float() for name in makers[tensor].input[1:]]
            for tensor in tensors
            if tensor in makers and makers[tensor].op_type == "Conv"
        ]
    except KeyError as error:
        raise BundleError(f"{path}: its weights are not plain; import the FP32 export") from error
    return [(weight, bias[0] if bias else torch.zeros(len(weight))) for weight, *bias in stored]


def _convolution_order(outline: Yolox) -> list[str]:
    names = {
        id(layer.weight): name
        for name, layer in outline.named_modules()
        if isinstance(layer, nn.Conv2d)
    }
    maps = outline(torch.zeros(2, 3, 64, 64, device="meta"))
    steps = _depth_first(
        (level.grad_fn for level in maps), lambda step: [one for one, _ in step.next_functions]
    )
    leaves = (id(getattr(step, "variable", None)) for step in steps)
    return [names[leaf] for leaf in leaves if leaf in names]


@torch.no_grad()
def _load_folded(network: Yolox, filters: dict[str, Filters]) -> None:
    for name, (weight, bias) in filters.items():
        network.get_parameter(f"{name}.weight").copy_(weight)
        unit = network.get_submodule(name.rpartition(".")[0])
        if isinstance(unit, ConvUnit):
            unit.bn.bias.copy_(bias)
            unit.bn.get_buffer("running_var").sub_(unit.bn.eps)
        else:
            network.get_parameter(f"{name}.bias").copy_(bias)


@torch.no_grad()
def _check_same_output(
    model: onnx.ModelProto, network: Yolox, canvas: tuple[int, int], path: Path
) -> None:
    """The wiring says nothing of activations, or of steps that were added before or after."""
    network.check_canvas(*canvas)
    # Small values suit a model that wants them normalised, and do no harm to one that does not.
    image = rendered_canvas(Canvas(*canvas)).transpose(0, 3, 1, 2).astype(np.float32) / 64
    cells = Cells.from_maps(network(torch.from_numpy(image)))
    corners, chances = cells.xyxy(), torch.cat((cells.objectness, cells.classes), dim=2).sigmoid()
    decoded = ((corners[..., :2] + corners[..., 2:]) / 2, corners[..., 2:] - corners[..., :2])
    source = _image_input(model)
    batch = source.type.tensor_type.shape.dim[0].dim_value or 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString())
        theirs = session.run(None, {source.name: image.repeat(batch, axis=0)})[0][:1]
    except Exception as error:  # ONNX Runtime's errors have no common base.
        raise BundleError(f"{path}: it does not run on FP32 images [B, 3, H, W]") from error
    for boxes in ((cells.offsets,), decoded):
        ours = torch.cat((*boxes, chances), dim=2).numpy()
        if ours.shape == theirs.shape:
            close = np.isclose(ours, theirs, _TOLERANCE, _TOLERANCE * 10)
            if close.mean(axis=(0, 1)).min() >= _AGREEING_CELLS:
                return
    raise BundleError(
        f"{path}: it has YOLOX's layers but not its output; "
        "export it with SiLU and without added pre- or post-processing"
    )
