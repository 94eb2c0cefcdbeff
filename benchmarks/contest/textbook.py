"""The textbook ensemble's repository. It answers as SewerLens does, to the same client."""

import json
import shutil
from pathlib import Path

from peers.protocol import published_canvas
from tritonclient.grpc import model_config_pb2 as pb

from sewerlens.core.manifest import Manifest
from sewerlens.serving.layout import CONFIG, VERSION
from sewerlens.serving.model_config import write_config

_STAGE = Path(__file__).parents[1] / "peers" / "textbook_stage.py"

_TENSORS = {
    "image": (pb.TYPE_STRING, [1]),
    "canvas": (pb.TYPE_FP32, [3, -1, -1]),
    "image_size": (pb.TYPE_INT32, [2]),
    "cells": (pb.TYPE_FP32, [-1, -1]),
    "count": (pb.TYPE_INT32, [1]),
    "boxes": (pb.TYPE_FP32, [-1, 4]),
    "scores": (pb.TYPE_FP32, [-1]),
    "class_ids": (pb.TYPE_INT32, [-1]),
    "labels": (pb.TYPE_STRING, [-1]),
    "codes": (pb.TYPE_STRING, [-1]),
    "model_id": (pb.TYPE_STRING, [1]),
}
_RESULTS = ("count", "boxes", "scores", "class_ids", "labels", "codes", "model_id")
_WIRING = {
    "preprocess": (("image",), ("canvas", "image_size")),
    "network": (("canvas",), ("cells",)),
    "nms": (("cells", "image_size"), _RESULTS),
}


def write_ensemble(
    repository: Path, name: str, manifest: Manifest, onnx: Path, instances: int, threads: int
) -> None:
    """Add an ensemble whose network has so many instances, of so many threads each."""
    settings = manifest.model_dump(include={"resize", "classes", "min_score", "iou_threshold"})
    settings |= {"canvas": published_canvas(manifest.canvas), "onnx": str(onnx), "threads": threads}
    ensemble = _config(name, ("image",), (*_RESULTS, "image_size"), platform="ensemble")
    for stage, (inputs, outputs) in _WIRING.items():
        config = _config(f"{name}_{stage}", inputs, outputs, backend="python")
        config.parameters["settings"].string_value = json.dumps(settings)
        count = instances if stage == "network" else 1
        config.instance_group.add(count=count, kind=pb.ModelInstanceGroup.KIND_CPU)
        shutil.copyfile(_STAGE, _write(repository, config) / "model.py")
        ensemble.ensemble_scheduling.step.add(
            model_name=config.name,
            model_version=-1,
            input_map={tensor: tensor for tensor in inputs},
            output_map={tensor: tensor for tensor in outputs},
        )
    _write(repository, ensemble)


def _config(
    name: str, inputs: tuple[str, ...], outputs: tuple[str, ...], **kind: str
) -> pb.ModelConfig:
    config = pb.ModelConfig(name=name, max_batch_size=1, **kind)
    for tensors, names in ((config.input, inputs), (config.output, outputs)):
        for tensor in names:
            tensors.add(name=tensor, data_type=_TENSORS[tensor][0], dims=_TENSORS[tensor][1])
    return config


def _write(repository: Path, config: pb.ModelConfig) -> Path:
    folder: Path = repository / config.name
    (folder / VERSION).mkdir(parents=True)
    write_config(folder / CONFIG, config)
    return folder / VERSION
