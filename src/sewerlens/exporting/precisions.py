"""A bundle's network as one ONNX model, at a chosen precision."""

from pathlib import Path

import onnx

from sewerlens.core.bundle import CALIBRATION
from sewerlens.core.errors import BundleError, UsageError
from sewerlens.core.manifest import Precision
from sewerlens.exporting.features import add_features, find_trunk
from sewerlens.exporting.focus import fold_focus
from sewerlens.exporting.graph import load_graph, with_constants
from sewerlens.exporting.int8 import Calibration, quantize
from sewerlens.exporting.rows import normalise_in_rows
from sewerlens.exporting.silu import replace_silus
from sewerlens.exporting.threshold import add_threshold


def derive(bundle_folder: Path, precision: Precision) -> onnx.ModelProto:
    """The graph that a CPU serves. Packing measures this very graph."""
    if precision == "fp16":
        raise UsageError("fp16 is for --target tensorrt; a CPU runs int8 or fp32")
    model, constants = load_graph(bundle_folder)
    if precision == "int8":
        calibration = read_calibration(bundle_folder)
        quantize(model.graph, constants, calibration)
        replace_silus(model.graph, constants, calibration.curves)
    fold_focus(model.graph, constants)
    normalise_in_rows(model.graph, constants)
    add_threshold(model.graph, constants)
    if trunk := find_trunk(bundle_folder):
        add_features(model.graph, constants, trunk)
    return with_constants(model, constants)


def read_calibration(bundle_folder: Path) -> Calibration:
    """The activation ranges that packing measured."""
    path = bundle_folder / CALIBRATION
    if not path.exists():
        raise BundleError(f"{bundle_folder}: packing refused this bundle's INT8 graph; use fp32")
    return Calibration.model_validate_json(path.read_bytes())
