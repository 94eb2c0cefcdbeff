"""Packs a trained network as a bundle, after checking and measuring what would be served."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sewerlens.core import bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.contract import GRAPH_INPUT, GRAPH_OUTPUTS
from sewerlens.core.cores import usable_cores
from sewerlens.core.errors import BundleError, UsageError
from sewerlens.core.files import staged
from sewerlens.core.manifest import (
    Accuracy,
    Architecture,
    Manifest,
    ModelClass,
    Precision,
    Provenance,
)
from sewerlens.datasets.dataset import Dataset
from sewerlens.exporting.agreement import disagreement
from sewerlens.exporting.graph import load_graph, with_constants
from sewerlens.exporting.int8 import Calibration
from sewerlens.exporting.precisions import derive
from sewerlens.metrics.direct import Measured, measure_network
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.detector import Detector
from sewerlens.packing.calibration import calibrate
from sewerlens.packing.samples import rendered_canvas, spread_over
from sewerlens.packing.silu_fitting import fit_curves
from sewerlens.packing.weights import write_graph, write_weights
from sewerlens.serving.runtime import CpuNetwork

_CALIBRATION_FRAMES = 128
_FITTED_STRIDE = 4
_COMPARED_FRAMES = 16
_MOST_INT8_LOSS = 0.01
UNMEASURED_MIN_SCORE = 0.3


@dataclass(frozen=True)
class Trained:
    """A network, with what a manifest must say of it that packing cannot measure.

    Attributes:
        min_score: The default threshold, or None for packing to choose it.
        exact: Keep filters in FP32, so that the bundle gives what the network gave before.
    """

    network: Detector
    architecture: Architecture
    classes: tuple[str, ...]
    canvas: Canvas
    min_score: float | None
    iou_threshold: float
    provenance: Provenance
    exact: bool = False


def check_free(out: Path) -> None:
    """A bundle never changes, so it is never written over anything."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} already exists; a bundle needs a new folder")


def pack(
    trained: Trained,
    dataset: Dataset | None,
    out: Path,
    say: Callable[[str], None] = lambda message: None,
) -> bundle.Bundle:
    """Write the bundle whole or not at all. INT8 is calibrated on `train` and measured on `val`.

    Without a dataset the bundle has no INT8 and no accuracy.

    Raises:
        BundleError: The FP32 graph disagrees with PyTorch.
    """
    check_free(out)
    classes = tuple(map(ModelClass.named, trained.classes))
    for class_id, known in enumerate(classes):
        is_own = not dataset or any(class_id in frame.shown for frame in dataset.frames)
        if known.kind == "ordinary" and is_own:
            say(f"'{known.label}' is ordinary and never reported; rename it if it means a defect")
    network, canvas = trained.network.cpu().eval(), trained.canvas
    with staged(out) as folder:
        folder.mkdir()
        say("Writing the ONNX graph")
        write_weights(network, folder, exact=trained.exact)
        write_graph(network, (canvas.width, canvas.height), folder)
        measured = _measure_graphs(trained, dataset, folder, say)
        precision = _best_precision(measured)
        chosen = measured[precision].flagged.threshold if measured else UNMEASURED_MIN_SCORE
        manifest = Manifest(
            family=network.family,
            architecture=trained.architecture,
            classes=classes,
            canvas=(canvas.width, canvas.height),
            resize=canvas.resize,
            candidates=_write_reference(network, canvas, folder),
            min_score=chosen if trained.min_score is None else trained.min_score,
            iou_threshold=trained.iou_threshold,
            precision=precision,
            accuracy=_accuracy(measured),
            provenance=trained.provenance,
        )
        bundle.seal(folder, manifest)
    return bundle.Bundle.open(out)


def default_precision(accuracy: dict[Precision, Accuracy]) -> Precision:
    """INT8, unless it was refused or loses more than one point of mAP50."""
    if "int8" in accuracy and accuracy["fp32"].map50 - accuracy["int8"].map50 <= _MOST_INT8_LOSS:
        return "int8"
    return "fp32"


def _measure_graphs(
    trained: Trained, dataset: Dataset | None, folder: Path, say: Callable[[str], None]
) -> dict[Precision, Measured]:
    canvas = trained.canvas
    val = dataset.split("val") if dataset else []
    compared = spread_over(val, _COMPARED_FRAMES, canvas) if val else rendered_canvas(canvas)
    expected = Candidates(trained.network).run(compared)
    measured: dict[Precision, Measured] = {}

    def check_and_measure(precision: Precision) -> str | None:
        measured.pop(precision, None)
        graph = CpuNetwork(derive(folder, precision).SerializeToString(), usable_cores())
        fault = disagreement(expected, graph(compared), precision)
        if val and not fault:
            measured[precision] = measure_network(
                graph, val, trained.classes, canvas, trained.iou_threshold, trained.min_score
            )
        return fault

    def try_int8(calibration: Calibration) -> str | None:
        (folder / bundle.CALIBRATION).write_text(calibration.model_dump_json() + "\n")
        return check_and_measure("int8")

    if fault := check_and_measure("fp32"):
        raise BundleError(f"cannot pack: the ONNX graph disagrees with PyTorch ({fault})")
    if not dataset:
        return measured
    say("Calibrating INT8")
    canvases = list(spread_over(dataset.split("train"), _CALIBRATION_FRAMES, canvas))
    calibration = calibrate(with_constants(*load_graph(folder)), canvases)
    if curves := fit_curves(with_constants(*load_graph(folder)), canvases[::_FITTED_STRIDE]):
        try_int8(calibration.model_copy(update={"curves": curves}))
        if _best_precision(measured) == "int8":
            return measured
        say("Keeping the exact SiLU, since the faster curves lose accuracy")
    if fault := try_int8(calibration):
        (folder / bundle.CALIBRATION).unlink()
        say(f"The INT8 graph is left out, since it disagrees with PyTorch: {fault}")
    return measured


def _best_precision(measured: dict[Precision, Measured]) -> Precision:
    """Where no frame has a box, INT8 may lose a point of the frames that are judged rightly."""
    if "int8" not in measured or measured["int8"].accuracy:
        return default_precision(_accuracy(measured))
    lost = measured["int8"].flagged.error - measured["fp32"].flagged.error
    return "int8" if lost <= _MOST_INT8_LOSS else "fp32"


def _accuracy(measured: dict[Precision, Measured]) -> dict[Precision, Accuracy]:
    return {precision: found.accuracy for precision, found in measured.items() if found.accuracy}


def _write_reference(network: Detector, canvas: Canvas, folder: Path) -> int:
    """Store an input with PyTorch's output, and return the number of candidates.

    The input is rendered, so that a bundle can be passed on without any of its owner's frames.
    """
    pixels = rendered_canvas(canvas)
    outputs = Candidates(network).run(pixels)
    arrays = {GRAPH_INPUT: pixels, **dict(zip(GRAPH_OUTPUTS, outputs, strict=True))}
    np.savez_compressed(folder / bundle.REFERENCE, **arrays)
    return int(outputs[0].shape[1])
