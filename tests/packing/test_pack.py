import numpy as np
import onnxruntime
import pytest
import torch
from onnx import numpy_helper

from sewerlens.core.bundle import GRAPH, REFERENCE, Bundle
from sewerlens.core.contract import GRAPH_INPUT, GRAPH_OUTPUTS, GRAPH_THRESHOLD
from sewerlens.core.errors import BundleError
from sewerlens.core.manifest import Accuracy
from sewerlens.datasets.yolo import read_yolo
from sewerlens.exporting.agreement import disagreement
from sewerlens.exporting.precisions import derive, read_calibration
from sewerlens.exporting.silu import Curve
from sewerlens.networks.yolox.network import Yolox
from sewerlens.packing import silu_fitting
from sewerlens.packing.pack import default_precision
from sewerlens.serving.runtime import CpuNetwork
from sewerlens.training.train import checkpoint_for, pack_checkpoint
from support.commands import ROOT


@pytest.fixture(params=["starter", "tiny_bundle"])
def bundle(request):
    return Bundle.open() if request.param == "starter" else request.getfixturevalue(request.param)


def reference(bundle):
    stored = np.load(bundle.folder / REFERENCE)
    return stored[GRAPH_INPUT], [stored[name] for name in GRAPH_OUTPUTS]


def test_the_stored_graph_runs_as_it_is_on_a_batch(bundle):
    canvas, expected = reference(bundle)
    session = onnxruntime.InferenceSession(bundle.folder / GRAPH)
    outputs = session.run(None, {GRAPH_INPUT: np.concatenate((canvas * 0, canvas // 2, canvas))})
    assert disagreement(expected, [output[2:] for output in outputs], "fp32") is None


def test_each_derived_graph_agrees_with_pytorch(bundle):
    canvas, expected = reference(bundle)
    for precision in bundle.manifest.accuracy:
        model = derive(bundle.folder, precision)
        operations = {node.op_type for node in model.graph.node}
        assert "BatchNormalization" not in operations
        assert ("QuantizeLinear" in operations) == (precision == "int8")
        actual = CpuNetwork(model.SerializeToString(), 1)(canvas)
        assert disagreement(expected, actual, precision) is None


def test_every_convolution_of_the_starter_is_in_int8():
    graph = derive(Bundle.open().folder, "int8").graph
    branches = (field.g for node in graph.node for field in node.attribute)
    nodes = [node for part in (graph, *branches) for node in part.node]
    restored = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    assert {node.input[1] in restored for node in nodes if node.op_type == "Conv"} == {True}


def test_a_bundle_holds_no_path_of_the_machine_that_packed_it(bundle):
    for file in bundle.folder.iterdir():
        assert bytes(ROOT) not in file.read_bytes()
        assert b"site-packages" not in file.read_bytes()


@pytest.mark.parametrize("precision", ["fp32", "int8"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda boxes, scores, classes: (boxes + 300, scores, classes),
        lambda boxes, scores, classes: (boxes, scores / 10, classes),
        lambda boxes, scores, classes: (boxes, scores, classes + 10),
        lambda boxes, scores, classes: (boxes, scores * np.nan, classes),
    ],
)
def test_wrong_outputs_disagree(precision, spoil):
    _, expected = reference(Bundle.open())
    assert disagreement(expected, spoil(*expected), precision)


def test_a_graph_that_disagrees_is_refused_and_leaves_nothing(
    tiny_bundle, tiny_dataset, tmp_path, monkeypatch
):
    decode = Yolox.decode

    def exports_wrongly(self, maps):
        boxes, scores = decode(self, maps)
        return boxes + (8 if torch.compiler.is_exporting() else 0), scores

    monkeypatch.setattr(Yolox, "decode", exports_wrongly)
    with pytest.raises(BundleError, match="disagrees with PyTorch"):
        pack_checkpoint(
            checkpoint_for(tiny_bundle.folder), read_yolo(tiny_dataset), tmp_path / "out"
        )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("int8", "chosen"), [(0.52, "int8"), (0.492, "int8"), (0.488, "fp32"), (None, "fp32")]
)
def test_int8_is_the_default_only_within_a_point(int8, chosen):
    accuracy = {
        name: Accuracy(frames=1, map50=value, map50_95=0, classes={})
        for name, value in {"fp32": 0.5, "int8": int8}.items()
        if value
    }
    assert default_precision(accuracy) == chosen


def test_openvino_computes_the_int8_graph_as_written(bundle):
    """It gives other sums for signed activations with a zero point, as SiLU's are."""
    canvas, _ = reference(bundle)
    graph = derive(bundle.folder, "int8").SerializeToString()
    literal = onnxruntime.SessionOptions()
    literal.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    inputs = {GRAPH_INPUT: canvas, GRAPH_THRESHOLD: np.zeros(1, np.float32)}
    expected = onnxruntime.InferenceSession(graph, literal).run(list(GRAPH_OUTPUTS), inputs)
    assert disagreement(expected, CpuNetwork(graph, 1)(canvas), "int8") is None
    stored = derive(bundle.folder, "int8").graph.initializer
    zeros = [numpy_helper.to_array(one) for one in stored if one.name.endswith(".zero")]
    assert not any(zero.dtype == np.int8 and zero.any() for zero in zeros)


def test_another_canvas_can_be_packed_and_curves_that_lose_accuracy_are_left_out(
    tiny_bundle, tiny_dataset, tmp_path, monkeypatch
):
    flat = Curve(gain=0, knee=0, leak=0, shift=0, scale=0, offset=0)
    monkeypatch.setattr(silu_fitting, "fit_curve", lambda values: flat)
    checkpoint, said = checkpoint_for(tiny_bundle.folder), []
    packed = pack_checkpoint(
        checkpoint, read_yolo(tiny_dataset), tmp_path / "out", said.append, (96, 96)
    )
    assert (packed.manifest.canvas, reference(packed)[0].shape) == ((96, 96), (1, 96, 96, 3))
    assert any("exact SiLU" in line for line in said)
    assert read_calibration(packed.folder).curves == {}
    assert packed.manifest.accuracy["int8"].map50 > 0


def test_focus_becomes_one_convolution_on_a_cpu(tiny_bundle):
    graph = derive(tiny_bundle.folder, "fp32").graph
    first = next(node for node in graph.node if node.op_type == "Conv")
    assert next(one.dims for one in graph.initializer if one.name == first.input[1]) == [
        16,
        3,
        6,
        6,
    ]
