"""Packs a trained network as a bundle, after checking and measuring what would be served."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sewerlens.core import bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.catalogue import look_up
from sewerlens.core.contract import GRAPH_INPUT, GRAPH_OUTPUTS
from sewerlens.core.cores import usable_cores
from sewerlens.core.decoding import Decoded, Pixels
from sewerlens.core.errors import BundleError, UsageError
from sewerlens.core.files import staged
from sewerlens.core.manifest import (
    Accuracy,
    Architecture,
    DefectClass,
    Manifest,
    Precision,
    Provenance,
)
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.datasets.loading import load_frame
from sewerlens.export.precisions import derive
from sewerlens.metrics.direct import score_network
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.detector import Detector
from sewerlens.packing.agreement import disagreement
from sewerlens.packing.calibration import calibrate
from sewerlens.packing.weights import write_graph, write_weights
from sewerlens.rendering.pipe import Defect, Pipe
from sewerlens.serving.runtime import CpuNetwork

_CALIBRATION_FRAMES = 300
_COMPARED_FRAMES = 16
_MOST_INT8_LOSS = 0.01


@dataclass(frozen=True)
class Trained:
    """A network, with what a manifest must say of it that packing cannot measure."""

    network: Detector
    architecture: Architecture
    canvas: Canvas
    min_score: float
    iou_threshold: float
    provenance: Provenance


def check_free(out: Path) -> None:
    """A bundle never changes, so it is never written over anything."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} already exists; a bundle needs a new folder")


def pack(
    trained: Trained, dataset: Dataset, out: Path, say: Callable[[str], None] = lambda message: None
) -> bundle.Bundle:
    """Write the bundle whole or not at all. INT8 is calibrated on `train` and measured on `val`.

    Raises:
        BundleError: The FP32 graph disagrees with PyTorch.
    """
    check_free(out)
    network, canvas = trained.network.cpu().eval(), trained.canvas
    with staged(out) as folder:
        folder.mkdir()
        say("Writing the ONNX graph")
        write_weights(network, folder)
        write_graph(network, (canvas.width, canvas.height), folder)
        accuracy = _measure_graphs(trained, dataset, folder, say)
        manifest = Manifest(
            family=network.family,
            architecture=trained.architecture,
            classes=tuple(map(_with_code, dataset.classes)),
            canvas=(canvas.width, canvas.height),
            resize=canvas.resize,
            candidates=_write_reference(network, canvas, folder),
            min_score=trained.min_score,
            iou_threshold=trained.iou_threshold,
            precision=default_precision(accuracy),
            accuracy=accuracy,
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
    trained: Trained, dataset: Dataset, folder: Path, say: Callable[[str], None]
) -> dict[Precision, Accuracy]:
    val, canvas = dataset.split("val"), trained.canvas
    compared = np.stack(_spread(val, _COMPARED_FRAMES, canvas))
    expected = Candidates(trained.network).run(compared)
    accuracy: dict[Precision, Accuracy] = {}

    def check_and_measure(precision: Precision) -> str | None:
        graph = CpuNetwork(derive(folder, precision).SerializeToString(), usable_cores())
        fault = disagreement(expected, graph(compared), precision)
        if not fault:
            accuracy[precision] = score_network(
                graph, val, dataset.classes, canvas, trained.iou_threshold
            )
        return fault

    if fault := check_and_measure("fp32"):
        raise BundleError(f"cannot pack: the ONNX graph disagrees with PyTorch ({fault})")
    say("Calibrating INT8")
    canvases = _spread(dataset.split("train"), _CALIBRATION_FRAMES, canvas)
    calibration = calibrate(derive(folder, "fp32"), canvases)
    (folder / bundle.CALIBRATION).write_text(calibration.model_dump_json() + "\n")
    if fault := check_and_measure("int8"):
        (folder / bundle.CALIBRATION).unlink()
        say(f"The INT8 graph is left out, since it disagrees with PyTorch: {fault}")
    return accuracy


def _spread(frames: Sequence[Frame], count: int, canvas: Canvas) -> list[Pixels]:
    """Canvases from all over a split, since neighbouring files are often from one survey."""
    positions = np.linspace(0, len(frames) - 1, min(count, len(frames))).round().astype(int)
    return [canvas.pad(load_frame(frames[position], canvas)) for position in positions]


def _write_reference(network: Detector, canvas: Canvas, folder: Path) -> int:
    """Store an input with PyTorch's output, and return the number of candidates.

    The input is rendered, so that a bundle can be passed on without any of its owner's frames.
    """
    size = (canvas.width, canvas.height)
    view = Pipe([Defect("obstacle", 0.3, 6), Defect("roots", 0.35, 11)], size).view(0)
    pixels = canvas.pad(canvas.fit(Decoded(view.pixels, size)))[None]
    outputs = Candidates(network).run(pixels)
    arrays = {GRAPH_INPUT: pixels, **dict(zip(GRAPH_OUTPUTS, outputs, strict=True))}
    np.savez_compressed(folder / bundle.REFERENCE, **arrays)
    return int(outputs[0].shape[1])


def _with_code(label: str) -> DefectClass:
    known = look_up(label)
    return DefectClass(label=label, code=known.code if known else "")
