"""From a YOLOX file to a bundle."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.catalogue import kind_of
from sewerlens.core.contract import Resize
from sewerlens.core.errors import BundleError, DatasetError, UsageError
from sewerlens.core.manifest import Architecture, Provenance
from sewerlens.datasets.classes import in_model_order
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.datasets.loading import check_images
from sewerlens.metrics.direct import score_network
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.registry import NORMALISED, default_canvas
from sewerlens.networks.yolox.network import VARIANTS, Yolox
from sewerlens.packing.foreign.found import Found
from sewerlens.packing.foreign.onnx_file import read_onnx
from sewerlens.packing.foreign.pth import read_pth
from sewerlens.packing.foreign.statistics import strangeness, unfold
from sewerlens.packing.pack import Trained, check_free, pack
from sewerlens.packing.samples import rendered_canvas, spread_over

Normalisation = Literal["none", "imagenet"]

_SAMPLE_FRAMES = 8
_SCORED_FRAMES = 100
# A gap in mAP50 that chance does not explain.
_CLEAR_GAP = 0.05


@dataclass(frozen=True)
class Origin:
    """What a YOLOX file does not say of itself. `normalisation` is worked out if left out."""

    classes: tuple[str, ...]
    canvas: tuple[int, int] | None = None
    resize: Resize = "letterbox"
    normalisation: Normalisation | None = None
    min_score: float | None = None
    iou_threshold: float = 0.65
    provenance: Provenance = field(default_factory=Provenance)


def import_yolox(
    path: Path,
    origin: Origin,
    out: Path,
    dataset: Dataset | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> Bundle:
    """Pack a `.pth` or `.onnx` file. With a dataset, INT8 is calibrated and accuracy measured."""
    check_free(out)
    if not path.is_file():
        raise BundleError(f"{path}: no such file")
    folded = path.suffix.lower() == ".onnx"
    found = read_onnx(path) if folded else read_pth(path)
    _check_classes(origin.classes, found, path)
    size = origin.canvas or found.canvas or default_canvas(Architecture(name=found.name))
    found.network.check_canvas(*size)
    canvas = Canvas(*size, origin.resize)
    if dataset:
        dataset = _for_classes(dataset, origin.classes)
        pixels = spread_over(dataset.split("train"), _SAMPLE_FRAMES, canvas)
    else:
        pixels = rendered_canvas(canvas)
    images = torch.from_numpy(pixels).permute(0, 3, 1, 2).float()

    networks: dict[Normalisation, Yolox] = {
        "none": found.network,
        "imagenet": _normalised(found, len(origin.classes)),
    }
    chosen = _normalisation(networks, images, origin, dataset, canvas, say)
    if folded:
        unfold(networks[chosen], images)
    trained = Trained(
        networks[chosen],
        Architecture(name=found.name + (NORMALISED if chosen == "imagenet" else "")),
        origin.classes,
        canvas,
        origin.min_score,
        origin.iou_threshold,
        origin.provenance,
        exact=True,
    )
    return pack(trained, dataset, out, say)


def _check_classes(classes: tuple[str, ...], found: Found, path: Path) -> None:
    count = len(found.network.get_parameter("head.cls_preds.0.bias"))
    if len(classes) != count:
        raise UsageError(f"{path} has {count} classes, but {len(classes)} were named")
    if len(set(classes)) < count or not all(classes):
        raise UsageError("each class needs a name of its own")


def _normalised(found: Found, class_count: int) -> Yolox:
    """The same weights, as a checkpoint from before August 2021 means them."""
    network = Yolox(VARIANTS[found.name], class_count, normalised=True).eval()
    weights = found.network.state_dict()
    stem = "backbone.backbone.stem.conv.conv.weight"
    # Focus stacks four pixels, each of which turns from RGB to BGR.
    weights[stem] = weights[stem].unflatten(1, (4, 3)).flip(2).flatten(1, 2)
    network.load_state_dict(network.state_dict() | weights)
    return network


def _normalisation(
    networks: dict[Normalisation, Yolox],
    images: Tensor,
    origin: Origin,
    dataset: Dataset | None,
    canvas: Canvas,
    say: Callable[[str], None],
) -> Normalisation:
    """By accuracy if that is clear, or else by the user's word or the first layer's statistics."""
    chosen = origin.normalisation or min(networks, key=lambda n: strangeness(networks[n], images))
    if dataset:
        boxed = [
            frame for frame in dataset.split("val") if (frame.class_ids < len(origin.classes)).any()
        ]
        frames = boxed[:: -(-len(boxed) // _SCORED_FRAMES)]
        scores = {name: _map50(one, frames, origin, canvas) for name, one in networks.items()}
        best = max(scores, key=lambda name: scores[name])
        if scores[best] > scores[chosen] + _CLEAR_GAP:
            if origin.normalisation:
                raise UsageError(
                    f"the normalisation is wrong: mAP50 is {scores[chosen]:.3f} with '{chosen}' "
                    f"and {scores[best]:.3f} with '{best}'"
                )
            chosen = best
        elif scores[best] < _CLEAR_GAP:
            say("The model finds next to nothing in these frames; check the order of its classes")
    if chosen == "imagenet":
        say("This model takes RGB normalised as for ImageNet; the bundle does that itself")
    return chosen


def _map50(network: Yolox, frames: list[Frame], origin: Origin, canvas: Canvas) -> float:
    run = Candidates(network).run
    try:
        return score_network(run, frames, origin.classes, canvas, origin.iou_threshold).map50
    except FloatingPointError:  # The wrong input can overflow.
        return 0.0


def _for_classes(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    """With the model's class ids. With one split only, that split both calibrates and measures."""

    def renamed(frames: list[Frame]) -> list[Frame]:
        check_images(frames)
        frames, lacking = in_model_order(frames, dataset.classes, classes)
        # A defect that the model lacks has no AP, but its frame is not sound pipe.
        kept = np.array([True] * len(classes) + [kind_of(name) == "defect" for name in lacking])
        return [frame.take(kept[frame.class_ids]) for frame in frames]

    splits = {
        name: renamed(dataset.splits.get(name) or dataset.frames) for name in ("train", "val")
    }
    if not any((frame.class_ids < len(classes)).any() for frame in splits["val"]):
        raise DatasetError(
            f"{dataset.source}: no validation frame has a box of the model's classes"
        )
    return replace(dataset, classes=classes, splits=splits)
