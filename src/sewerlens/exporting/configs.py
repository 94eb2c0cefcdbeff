"""Triton's configuration of one ensemble: preprocess, network and NMS."""

from collections.abc import Iterable

from tritonclient.grpc import model_config_pb2 as pb

from sewerlens.core.contract import (
    FEATURE_CHANNELS,
    FEATURES,
    GRAPH_FEATURES,
    GRAPH_INPUT,
    GRAPH_OUTPUTS,
    GRAPH_THRESHOLD,
    MANIFEST_PARAMETER,
    MAX_BATCH,
)
from sewerlens.core.manifest import Manifest
from sewerlens.exporting.features import Trunk
from sewerlens.serving.backlog import batch_overdue_requests
from sewerlens.serving.grouping import GROUP, gains_from_groups
from sewerlens.serving.layout import (
    PIPELINE,
    STAGE_PARAMETER,
    STAGES,
    TICKET,
    WARMUP_IMAGE,
    Stage,
    stage_name,
)

# Where groups gain nothing, a larger batch would only leave the other instances without work.
_UNGROUPED_BATCH = 2
# A pipeline's queue is its only one, so the wait for the network is spent there too.
_OVERDUE_SECONDS = {"preprocess": 0.75, PIPELINE: 0.2}

_OPTIONAL_INPUT = "min_score"
_INPUTS = ("image", _OPTIONAL_INPUT)
_RESULTS = (
    "count",
    "boxes",
    "scores",
    "class_ids",
    "labels",
    "codes",
    "kinds",
    "model_id",
    FEATURES,
)
_WIRING: dict[Stage, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "preprocess": (("image",), (GRAPH_INPUT, "scale", "image_size", TICKET)),
    "network": ((GRAPH_INPUT, GRAPH_THRESHOLD), GRAPH_OUTPUTS),
    "nms": ((*GRAPH_OUTPUTS, "scale", "image_size", TICKET, _OPTIONAL_INPUT), _RESULTS),
    PIPELINE: (_INPUTS, (*_RESULTS, "image_size")),
}


def stage_config(
    name: str, stage: Stage, manifest: Manifest, trunk: Trunk | None = None
) -> pb.ModelConfig:
    """One stage of the ensemble `name`, before it is fitted to a number of cores."""
    config = _model(stage_name(name, stage), *_WIRING[stage], manifest)
    if trunk and stage == "network":
        dims = [FEATURE_CHANNELS, trunk.rows, trunk.columns]
        config.output.add(name=GRAPH_FEATURES, data_type=pb.TYPE_FP16, dims=dims)
    if trunk and stage == "nms":
        config.input.add(name=GRAPH_FEATURES, data_type=pb.TYPE_FP16, dims=[-1, -1, -1])
    config.backend = "python"
    config.parameters[STAGE_PARAMETER].string_value = stage
    for key, value in _settings(stage, manifest).items():
        config.parameters[key].string_value = str(value)

    config.dynamic_batching.SetInParent()
    if stage == "preprocess":
        batch_overdue_requests(config, _OVERDUE_SECONDS[stage])
    if stage == PIPELINE:
        # Triton adds one more request to a full batch, which then makes a whole group.
        batch_overdue_requests(config, _OVERDUE_SECONDS[stage], GROUP - 1)
    if stage == "network":
        batch = GROUP if gains_from_groups(*manifest.canvas) else _UNGROUPED_BATCH
        config.dynamic_batching.preferred_batch_size.append(batch)

    warmup = config.model_warmup.add(name="first_request", batch_size=1)
    for tensor in config.input:
        if not tensor.optional:
            sample = warmup.inputs[tensor.name]
            sample.data_type = tensor.data_type
            sample.dims.extend(map(abs, tensor.dims))
            if tensor.data_type == pb.TYPE_STRING:
                sample.input_data_file = WARMUP_IMAGE
            else:
                sample.zero_data = True
    return config


def ensemble_config(
    name: str, manifest: Manifest, stages: Iterable[pb.ModelConfig]
) -> pb.ModelConfig:
    """The model that clients call. It carries the manifest, so that they need no bundle."""
    config = _model(name, *_WIRING[PIPELINE], manifest)
    config.platform = "ensemble"
    config.parameters[MANIFEST_PARAMETER].string_value = manifest.model_dump_json()
    for stage in stages:
        inputs, outputs = (
            {tensor.name: tensor.name for tensor in side} for side in (stage.input, stage.output)
        )
        config.ensemble_scheduling.step.add(
            model_name=stage.name,
            model_version=-1,
            input_map=inputs,
            output_map=outputs,
        )
    return config


def _settings(stage: Stage, manifest: Manifest) -> dict[str, object]:
    if stage == PIPELINE:
        return {key: value for step in STAGES for key, value in _settings(step, manifest).items()}
    if stage == "preprocess":
        return {
            "width": manifest.canvas[0],
            "height": manifest.canvas[1],
            "resize": manifest.resize,
        }
    if stage == "nms":
        fields = {"model_id", "classes", "min_score", "iou_threshold"}
        return {"model": manifest.model_dump_json(include=fields)}
    return {GRAPH_THRESHOLD: manifest.min_score}


def _model(
    name: str, inputs: tuple[str, ...], outputs: tuple[str, ...], manifest: Manifest
) -> pb.ModelConfig:
    width, height = manifest.canvas
    boxes, scores, classes = GRAPH_OUTPUTS
    tensors = {
        "image": (pb.TYPE_STRING, [1]),
        "min_score": (pb.TYPE_FP32, [1]),
        GRAPH_INPUT: (pb.TYPE_UINT8, [height, width, 3]),
        "scale": (pb.TYPE_FP32, [2]),
        "image_size": (pb.TYPE_INT32, [2]),
        TICKET: (pb.TYPE_FP64, [1]),
        boxes: (pb.TYPE_FP32, [manifest.candidates, 4]),
        scores: (pb.TYPE_FP32, [manifest.candidates]),
        classes: (pb.TYPE_INT32, [manifest.candidates]),
        "count": (pb.TYPE_INT32, [1]),
        "boxes": (pb.TYPE_FP32, [-1, 4]),
        "scores": (pb.TYPE_FP32, [-1]),
        "class_ids": (pb.TYPE_INT32, [-1]),
        "labels": (pb.TYPE_STRING, [-1]),
        "codes": (pb.TYPE_STRING, [-1]),
        "kinds": (pb.TYPE_STRING, [-1]),
        FEATURES: (pb.TYPE_INT8, [-1, -1, -1]),
        "model_id": (pb.TYPE_STRING, [1]),
    }
    config = pb.ModelConfig(name=name, max_batch_size=MAX_BATCH)
    for tensor in inputs:
        data_type, dims = tensors[tensor]
        config.input.add(
            name=tensor, data_type=data_type, dims=dims, optional=tensor == _OPTIONAL_INPUT
        )
    for tensor in outputs:
        data_type, dims = tensors[tensor]
        config.output.add(name=tensor, data_type=data_type, dims=dims)
    return config
