"""Writes a bundle's weights, and an ONNX graph that points into them rather than repeating them."""

import json
from pathlib import Path

import onnx
import onnxscript.optimizer
import torch
from onnx import helper
from safetensors.torch import save

from sewerlens.core.bundle import GRAPH, WEIGHTS
from sewerlens.core.contract import GRAPH_INPUT, GRAPH_OUTPUTS, MAX_BATCH
from sewerlens.core.errors import BundleError
from sewerlens.exporting.graph import replace_nodes
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.detector import Detector
from sewerlens.packing.quiet import quietly

_OPSET = 18
_WRAPPER_PREFIX = "detector."


def write_weights(network: Detector, folder: Path, *, exact: bool) -> None:
    """Unless `exact`, store filters in FP16, which halves a bundle, and round the network's too."""
    filters = torch.float32 if exact else torch.float16
    weights = {
        name: (
            tensor.to(filters) if name.endswith("weight") and tensor.ndim == 4 else tensor
        ).contiguous()
        for name, tensor in network.state_dict().items()
    }
    for name, tensor in weights.items():
        if not torch.isfinite(tensor).all():
            raise BundleError(f"cannot pack: the weights in {name} are not finite")
    network.load_state_dict(weights)
    (folder / WEIGHTS).write_bytes(save(weights))


def write_graph(network: Detector, canvas: tuple[int, int], folder: Path) -> None:
    """Export the family-neutral graph, after `write_weights`."""
    example = torch.zeros(2, canvas[1], canvas[0], 3, dtype=torch.uint8)
    with quietly():
        program = torch.onnx.export(
            Candidates(network).eval(),
            (example,),
            input_names=[GRAPH_INPUT],
            output_names=list(GRAPH_OUTPUTS),
            dynamic_shapes=({0: torch.export.Dim("batch", min=1, max=MAX_BATCH)},),
            opset_version=_OPSET,
            # The full optimiser would fold the weights into new ones, which would need storing too.
            optimize=False,
            verbose=False,
        )
        assert program is not None
        onnxscript.optimizer.inline(program.model)
        onnxscript.optimizer.fold_constants(program.model, onnx_shape_inference=True)
        onnxscript.optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    _strip_notes(model)
    _point_at_weights(model.graph, folder / WEIGHTS)
    (folder / GRAPH).write_bytes(model.SerializeToString())


def _strip_notes(model: onnx.ModelProto) -> None:
    """The exporter's notes hold stack traces, with paths of the machine that packed."""
    graph = model.graph
    graph.ClearField("value_info")
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def _point_at_weights(graph: onnx.GraphProto, weights_path: Path) -> None:
    with weights_path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data_start = file.tell()
    renamed, casts = {}, []
    for tensor in graph.initializer:
        name = tensor.name.removeprefix(_WRAPPER_PREFIX)
        if name not in header:
            continue
        if header[name]["dtype"] == "F16":
            tensor.data_type = onnx.TensorProto.FLOAT16
            casts.append(helper.make_node("Cast", [name], [tensor.name], to=onnx.TensorProto.FLOAT))
        else:
            renamed[tensor.name] = name
        start, end = header[name]["data_offsets"]
        place = {"location": WEIGHTS, "offset": data_start + start, "length": end - start}
        tensor.name = name
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    replace_nodes(graph, [*casts, *graph.node])
