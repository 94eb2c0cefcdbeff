"""All of the TensorRT export that runs without a GPU. TensorRT-RTX builds where TensorRT cannot."""

import json
import os

import numpy as np
import onnx
import pytest
from tritonclient.grpc import model_config_pb2 as pb

from sewerlens.core.bundle import REFERENCE, Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.contract import (
    GRAPH_FEATURES,
    GRAPH_INPUT,
    GRAPH_OUTPUTS,
    MANIFEST_PARAMETER,
    MAX_BATCH,
)
from sewerlens.core.errors import BundleError, ServerError
from sewerlens.datasets.yolo import read_yolo
from sewerlens.exporting.agreement import disagreement
from sewerlens.exporting.gpu.builder import Builder
from sewerlens.exporting.gpu.fp16 import halve
from sewerlens.exporting.gpu.graphs import derive_for_gpu
from sewerlens.exporting.gpu.plans import Plans
from sewerlens.exporting.gpu.simulate import simulate
from sewerlens.exporting.gpu.target import TensorRt
from sewerlens.exporting.repository import export_repository
from sewerlens.metrics.direct import score_network
from sewerlens.serving.model_config import read_config
from support.commands import REAL_DATA, sewerlens
from support.datasets import write_dataset
from support.networks import seeded_bundle

pytestmark = pytest.mark.filterwarnings("ignore:.*Timing cache operations are no-ops")

PRECISIONS = ["fp32", "fp16", "int8"]
MOST_SIMULATED = 120  # Frames. benchmarks/gpu_graphs.py takes them all.
TYPES = {
    "UINT8": pb.TYPE_UINT8,
    "FLOAT": pb.TYPE_FP32,
    "HALF": pb.TYPE_FP16,
    "INT32": pb.TYPE_INT32,
}


def reference(bundle):
    with np.load(bundle.folder / REFERENCE) as stored:
        return [stored[name] for name in (GRAPH_INPUT, *GRAPH_OUTPUTS)]


class KeepingBuilder(Builder):
    def __init__(self):
        super().__init__(pytest.importorskip("tensorrt_rtx"))
        self.given_timings, self.built = [], []

    def build(self, graph, timings=b""):
        self.given_timings.append(timings)
        self.built.append(super().build(graph, timings))
        return self.built[-1]


class AbsentGpu:
    """Answers with the bundle's own reference, its boxes shifted in batches of one size."""

    def __init__(self, bundle, name="one", wrong_batch=None):
        self.name, self.wrong_batch = name, wrong_batch
        self.outputs = reference(bundle)[1:]

    def run(self, builder, plan, canvases):
        boxes, *others = (output.repeat(len(canvases), axis=0) for output in self.outputs)
        boxes[-1] += 500 * (len(canvases) == self.wrong_batch)
        return [boxes, *others]


def export(bundle, folder, builder, precision=None, cuda_graphs=False, **gpu):
    plans = Plans(builder, AbsentGpu(bundle, **gpu), folder / "cache", print)
    export_repository({"a": bundle}, folder / "out", precision, 8, TensorRt(plans, cuda_graphs))
    return folder / "out"


@pytest.fixture(params=["starter", "yolox-s", "efe-ssd"])
def bundle(request, tmp_path_factory):
    if request.param == "starter":
        return Bundle.open()
    return seeded_bundle(request.param, tmp_path_factory)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_each_network_builds_with_its_configs_tensors(bundle, precision, tmp_path):
    builder = KeepingBuilder()
    network = export(bundle, tmp_path, builder, precision) / "a_network"
    [built], config = builder.built, read_config(network / "config.pbtxt")
    assert GRAPH_FEATURES in built.tensors
    assert (network / "1" / "model.plan").read_bytes() == built.plan
    assert {name: (TYPES[kind], shape) for name, (kind, shape) in built.tensors.items()} == {
        one.name: (one.data_type, (-1, *one.dims)) for one in (*config.input, *config.output)
    }


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_starters_graphs_pass_the_check_that_their_plans_will_get(precision):
    starter = Bundle.open()
    canvas, *expected = reference(starter)
    assert disagreement(expected, simulate(starter.folder, precision)(canvas), precision) is None


def test_fp16_and_int8_lose_under_a_point_of_map50(tmp_path):
    starter = Bundle.open()
    manifest, folder = starter.manifest, REAL_DATA / "pipe-defects"
    if not folder.is_dir():
        folder = write_dataset(tmp_path, manifest.labels, 0, 100, manifest.canvas, seed=5)
    frames, canvas = read_yolo(folder).split("val"), Canvas(*manifest.canvas, manifest.resize)
    frames = frames[:: -(-len(frames) // MOST_SIMULATED)]
    fp32, *others = (
        score_network(
            simulate(starter.folder, one), frames, manifest.labels, canvas, manifest.iou_threshold
        ).map50
        for one in PRECISIONS
    )
    assert fp32 > 0.3
    assert min(others) >= fp32 - 0.01


def test_fp16_covers_the_convolutions_but_no_square_and_no_decoding():
    graph = onnx.parser.parse_graph("""g (float[1,1,2,2] x) => (float[1,1,2,2] area) {
        a = Conv(x, w)   b = Relu(a)   square = Mul(b, b)   unit = Div(b, square)
        c = Conv(unit, w)   area = Mul(c, w) }""")
    halve(graph, {"w": np.ones((1, 1, 1, 1), np.float32)})
    inputs = {node.output[0]: list(node.input) for node in graph.node if node.op_type != "Cast"}
    assert inputs == {
        "a": ["x.fp16", "w.fp16"],
        "b": ["a"],
        "square": ["b.fp32", "b.fp32"],
        "unit": ["b.fp32", "square"],
        "c": ["unit.fp16", "w.fp16"],
        "area": ["c.fp32", "w"],
    }


def test_the_starters_int8_graph_rounds_its_convolutions_symmetrically():
    graph = derive_for_gpu(Bundle.open().folder, "int8").graph
    constants = {one.name: onnx.numpy_helper.to_array(one) for one in graph.initializer}
    zeros = {n.output[0]: constants[n.input[2]] for n in graph.node if "Dequantize" in n.op_type}
    rounded = [set(node.input[:2]) <= set(zeros) for node in graph.node if node.op_type == "Conv"]
    assert np.mean(rounded) > 0.9
    assert all(zero.dtype == np.int8 and not zero.any() for zero in zeros.values())


def test_the_repository_feeds_a_gpu_and_says_what_made_its_plan(tmp_path):
    builder = KeepingBuilder()
    out = export(Bundle.open(), tmp_path, builder)
    network = read_config(out / "a_network" / "config.pbtxt")
    assert (network.platform, network.backend) == ("tensorrt_plan", "")
    assert [sample.batch_size for sample in network.model_warmup] == [1, MAX_BATCH]
    assert not any("queue_policy" in path.read_text() for path in out.glob("*/config.pbtxt"))
    assert not network.optimization.cuda.graphs
    assert read_config(out / "a_preprocess" / "config.pbtxt").instance_group[0].count == 5
    manifest = read_config(out / "a" / "config.pbtxt").parameters[MANIFEST_PARAMETER].string_value
    record = json.loads((out / "a_network" / "1" / "plan.json").read_text())
    assert json.loads(manifest)["precision"] == record["precision"] == "fp16"
    assert (record["tensorrt"], record["gpu"]) == (builder.trt.__version__, "one")
    export(Bundle.open(), tmp_path, builder, cuda_graphs=True)
    assert read_config(out / "a_network" / "config.pbtxt").optimization.cuda.graphs


def test_a_plan_is_rebuilt_only_when_it_may_no_longer_load(tmp_path, monkeypatch):
    builder = KeepingBuilder()

    def builds(**changes):
        before = len(builder.built)
        export(Bundle.open(), tmp_path, builder, **changes)
        return len(builder.built) > before

    assert builds()
    assert not builds()
    assert builds(precision="fp32")
    assert builds(name="another")
    assert not builds()
    assert builder.given_timings == [b"", builder.built[0].timings, b""]
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-1])
    assert builds()
    monkeypatch.setattr(KeepingBuilder, "version", "11.9.9.9")
    assert builds()


@pytest.mark.parametrize("batch", [1, MAX_BATCH])
def test_a_plan_that_fails_its_check_is_neither_exported_nor_cached(tmp_path, batch):
    with pytest.raises(BundleError, match=f"fails its check in a batch of {batch}:"):
        export(Bundle.open(), tmp_path, KeepingBuilder(), wrong_batch=batch)
    assert list(tmp_path.iterdir()) == []


def test_a_graph_that_tensorrt_refuses_is_an_error():
    with pytest.raises(ServerError, match="refused the graph"):
        KeepingBuilder().build(b"not a graph")


def test_without_a_gpu_export_says_so_in_one_line_and_writes_nothing(tmp_path):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "XDG_CACHE_HOME": str(tmp_path)}
    arguments = ["export", "--target", "tensorrt", "--out", tmp_path / "out"]
    done = sewerlens(*arguments, without=["torch"], env=hidden)
    [line] = done.stderr.splitlines()
    assert (done.returncode, "needs an NVIDIA GPU" in line) == (1, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("option", ["--precision=fp16", "--cuda-graphs", "--pin=other=0"])
def test_options_that_do_not_fit_are_a_wrong_call(tmp_path, option):
    assert sewerlens("export", option, "--out", tmp_path / "out").returncode == 2
    assert list(tmp_path.iterdir()) == []
