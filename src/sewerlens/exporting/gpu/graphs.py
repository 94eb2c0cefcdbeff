"""The ONNX graph that TensorRT is given, at a chosen precision."""

from pathlib import Path

import onnx

from sewerlens.core.manifest import Precision
from sewerlens.exporting.features import add_features, find_trunk
from sewerlens.exporting.gpu.fp16 import halve
from sewerlens.exporting.gpu.symmetric import make_symmetric
from sewerlens.exporting.graph import load_graph, with_constants
from sewerlens.exporting.int8 import quantize
from sewerlens.exporting.precisions import read_calibration


def derive_for_gpu(bundle_folder: Path, precision: Precision) -> onnx.ModelProto:
    """Inputs and outputs have the same types at every precision. ONNX Runtime runs it too."""
    model, constants = load_graph(bundle_folder)
    if precision == "fp16":
        halve(model.graph, constants)
    elif precision == "int8":
        calibration = make_symmetric(model.graph, read_calibration(bundle_folder))
        quantize(model.graph, constants, calibration)
    if trunk := find_trunk(bundle_folder):
        add_features(model.graph, constants, trunk)
    return with_constants(model, constants)
