"""A bundle's network as one ONNX model, at a chosen precision."""

from pathlib import Path

import onnx

from sewerlens.core.bundle import CALIBRATION
from sewerlens.core.errors import BundleError
from sewerlens.core.manifest import Precision
from sewerlens.export.graph import load_graph, with_constants
from sewerlens.export.int8 import Calibration, quantize


def derive(bundle_folder: Path, precision: Precision) -> onnx.ModelProto:
    """The graph that is served. Packing measures this very graph."""
    model, constants = load_graph(bundle_folder)
    if precision == "int8":
        path = bundle_folder / CALIBRATION
        if not path.exists():
            raise BundleError(
                f"{bundle_folder}: packing refused this bundle's INT8 graph; use fp32"
            )
        quantize(model.graph, constants, Calibration.model_validate_json(path.read_bytes()))
    return with_constants(model, constants)
