"""The CPU's shortcuts change no candidate that counts."""

from itertools import chain

import numpy as np
import onnxruntime
import pytest

from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.contract import GRAPH_INPUT
from sewerlens.exporting.graph import load_graph, with_constants
from sewerlens.exporting.int8 import quantize
from sewerlens.exporting.precisions import derive, read_calibration
from sewerlens.exporting.silu import find_silus, replace_silus
from sewerlens.packing.silu_fitting import fit_curve, fit_curves
from sewerlens.serving import runtime
from sewerlens.serving.runtime import CpuNetwork
from support.commands import wait_until
from support.pictures import DEFECTS, jpeg

STARTER = Bundle.open()


def canvases(bundle):
    canvas = Canvas(*bundle.manifest.canvas)
    pictures = [canvas.pad(canvas.decode(jpeg(label))) for label in DEFECTS]
    return np.stack([*pictures, pictures[0] * 0, pictures[0][::-1]])


def counted(outputs, min_score):
    """Each frame's rows of box, score and class. Equal scores come in any order."""
    return [
        sorted(np.column_stack((boxes, scores, classes))[scores >= min_score].tolist())
        for boxes, scores, classes in zip(*outputs, strict=True)
    ]


@pytest.fixture(scope="module")
def served():
    return CpuNetwork(derive(STARTER.folder, "int8").SerializeToString(), 1)


@pytest.fixture(scope="module")
def plain_outputs():
    model, constants = load_graph(STARTER.folder)
    quantize(model.graph, constants, read_calibration(STARTER.folder))
    return CpuNetwork(with_constants(model, constants).SerializeToString(), 1)(canvases(STARTER))


@pytest.mark.parametrize("min_score", [0.01, 0.1, 0.26, 0.6])
def test_candidates_from_the_threshold_up_are_the_plain_graphs(served, plain_outputs, min_score):
    expected = counted(plain_outputs, min_score)
    assert any(expected)
    actual = counted(served(canvases(STARTER), min_score), 1e-9)
    assert list(map(len, actual)) == list(map(len, expected))
    assert np.allclose([*chain(*actual)], [*chain(*expected)], atol=1e-4)


def test_each_class_tower_is_a_branch_of_its_own(tiny_bundle):
    for bundle, layers in ((STARTER, 3), (tiny_bundle, 5)):
        guards = [node for node in derive(bundle.folder, "fp32").graph.node if node.op_type == "If"]
        branches = [field.g.node for guard in guards for field in guard.attribute]
        sizes = [sum(node.op_type == "Conv" for node in branch) for branch in branches]
        assert sorted(sizes) == [0] * 3 + [layers] * 3


def test_groups_give_what_single_canvases_do(served, monkeypatch):
    pixels = np.concatenate((canvases(STARTER), canvases(STARTER)[:3]))[:9]
    expected = counted(served(pixels, 0.1), 0.1)
    monkeypatch.setattr(runtime, "_BACKLOG_BEFORE_GROUPING", 0)
    served(pixels)
    wait_until(lambda: served._group)
    assert counted(served(pixels, 0.1), 0.1) == expected


@pytest.mark.parametrize(
    ("middle", "spread", "limit"), [(0, 1, 0.015), (-2, 2, 0.05), (1, 3, 0.06)]
)
def test_a_curve_stays_near_silu(middle, spread, limit):
    values = np.random.default_rng(0).normal(middle, spread, 400)
    errors = fit_curve(values)(values) - values / (1 + np.exp(-values))
    assert errors.std() < limit


def test_the_graph_computes_the_fitted_curves_in_its_trunk_alone(tiny_bundle):
    pixels = canvases(tiny_bundle)
    curves = fit_curves(with_constants(*load_graph(tiny_bundle.folder)), pixels)
    model, constants = load_graph(tiny_bundle.folder)
    silus = find_silus(model.graph)
    assert list(curves) == list(silus)[: len(curves)]
    assert len(silus) / 2 < len(curves) < len(silus) - 15
    tensor = list(curves)[-1]
    result = silus[tensor][1].output[0]

    replace_silus(model.graph, constants, curves)
    assert len(find_silus(model.graph)) == len(silus) - len(curves)
    for name in (tensor, result):
        model.graph.output.add(name=name)
    session = onnxruntime.InferenceSession(with_constants(model, constants).SerializeToString())
    before, after = session.run([tensor, result], {GRAPH_INPUT: pixels})
    assert np.allclose(after, curves[tensor](before), atol=1e-4)
