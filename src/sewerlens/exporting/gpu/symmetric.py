"""Recasts a bundle's calibration in the only form that TensorRT takes: signed and symmetric."""

from collections import defaultdict

import numpy as np
import onnx

from sewerlens.exporting.int8 import Calibration, Quantizer

_LIMIT = 127
_MOVE_VALUES = ("MaxPool", "Resize", "Slice")


def make_symmetric(graph: onnx.GraphProto, calibration: Calibration) -> Calibration:
    """Quantizers with zero point 0, before each convolution, where TensorRT fuses them.

    Residual sums are not rounded. A symmetric range leaves a ReLU's output only seven bits, and
    on a skip branch that loss adds up from block to block.
    """
    peaks = _peaks(graph, calibration)
    readers = defaultdict(list)
    for node in graph.node:
        if node.op_type == "Conv" and node.input[0] in peaks:
            readers[node.input[0]].append(node.name)
    quantizers = (
        Quantizer(
            tensor=tensor,
            readers=tuple(names),
            scale=peaks[tensor] / _LIMIT,
            zero_point=0,
            dtype="int8",
        )
        for tensor, names in readers.items()
    )
    return Calibration(frames=calibration.frames, quantizers=tuple(quantizers))


def _peaks(graph: onnx.GraphProto, calibration: Calibration) -> dict[str, float]:
    """The largest magnitude of each tensor that was measured, or is made of measured ones."""
    peaks: dict[str, float] = {}
    for one in calibration.quantizers:
        levels = np.iinfo(one.dtype)
        peak = one.scale * max(levels.max - one.zero_point, one.zero_point - levels.min)
        peaks[one.tensor] = min(peak, peaks.get(one.tensor, peak))
    for node in graph.node:
        if node.op_type in ("Concat", *_MOVE_VALUES):
            sources = node.input if node.op_type == "Concat" else node.input[:1]
            if all(source in peaks for source in sources):
                peaks.setdefault(node.output[0], max(peaks[source] for source in sources))
    return peaks
