"""Fits a cheap curve to each SiLU, over the values that it really gets."""

from collections.abc import Sequence

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.special import expit

from sewerlens.core.contract import GRAPH_INPUT
from sewerlens.core.decoding import Pixels
from sewerlens.exporting.graph import feeding_a_convolution, upstream_of
from sewerlens.exporting.silu import Curve, find_silus

# The knee does best above zero where values are narrow, and on the negative tail where wide.
_STARTS = ((3.52, -3.57, 0.57, 3.03, 0.3, -0.18), (1.16, 2.19, 0.22, -2.2, 0.84, 0.02))
_VALUES_FROM_A_FRAME = 20_000
# Even steps, and the extremes, since those are what a clear defect gives.
_QUANTILES = np.r_[1e-4, 1e-3, (np.arange(400) + 0.5) / 400, 1 - 1e-3, 1 - 1e-4]
_MOST_STEPS = 30


def fit_curves(model: onnx.ModelProto, canvases: Sequence[Pixels]) -> dict[str, Curve]:
    """By the tensor that each SiLU in an FP32 graph's trunk reads. They become its outputs."""
    trunk = _trunk(model.graph)
    tensors = [name for name in find_silus(model.graph) if name in trunk]
    if not tensors:
        return {}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in tensors)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    random = np.random.default_rng(0)
    samples = [
        [
            random.choice(values.ravel(), _VALUES_FROM_A_FRAME)
            for values in session.run(tensors, {GRAPH_INPUT: canvas[None]})
        ]
        for canvas in canvases
    ]
    layers = np.quantile(samples, _QUANTILES, axis=(0, 2)).T
    return dict(zip(tensors, map(fit_curve, layers), strict=True))


def _trunk(graph: onnx.GraphProto) -> set[str]:
    """What every prediction depends on. Later maps are small, and their errors reach the scores."""
    feeding = feeding_a_convolution(graph)
    convolved = (node.output[0] for node in graph.node if node.op_type == "Conv")
    predictions = (name for name in convolved if name not in feeding)
    return set.intersection(*(upstream_of(graph, [name]) for name in predictions))


def fit_curve(values: NDArray[np.float64]) -> Curve:
    """The curve with the least squared error from SiLU at those values."""

    def curve(numbers: NDArray[np.float64]) -> Curve:
        return Curve(**dict(zip(Curve.model_fields, numbers, strict=True)))

    def errors(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(curve(numbers)(values) - values * expit(values))

    fits = (least_squares(errors, start, max_nfev=_MOST_STEPS) for start in _STARTS)
    return curve(min(fits, key=lambda fit: fit.cost).x)
