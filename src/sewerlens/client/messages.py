"""The ensemble's tensors: images into a request, and detections out of its answer.

The messages are handled directly, since `tritonclient`'s wrappers cost as much as the call itself.
"""

import struct

import numpy as np
from numpy.typing import NDArray
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse

from sewerlens.core.contract import FEATURES, check_min_score
from sewerlens.core.detections import Detections

# Each element of a BYTES tensor follows its length.
_LENGTH = struct.Struct("<I")


def infer_request(
    model_name: str, payloads: list[bytes], min_score: float | None, features: bool
) -> ModelInferRequest:
    """The request for those encoded images."""
    request, shape = ModelInferRequest(model_name=model_name), (len(payloads), 1)
    request.inputs.add(name="image", datatype="BYTES", shape=shape)
    parts = [part for payload in payloads for part in (_LENGTH.pack(len(payload)), payload)]
    request.raw_input_contents.append(b"".join(parts))
    if min_score is not None:
        check_min_score(min_score)
        request.inputs.add(name="min_score", datatype="FP32", shape=shape)
        request.raw_input_contents.append(struct.pack("<f", min_score) * len(payloads))
    if features:
        request.parameters[FEATURES].bool_param = True
    return request


def read_detections(answer: ModelInferResponse) -> list[Detections]:
    """One for each image of the request."""
    names = [tensor.name for tensor in answer.outputs]
    raw = dict(zip(names, answer.raw_output_contents, strict=True))
    counts = [count for (count,) in struct.iter_unpack("<i", raw["count"])]
    sizes = list(struct.iter_unpack("<2i", raw["image_size"]))
    boxes = np.frombuffer(raw["boxes"], np.float32).reshape(-1, 4)
    scores = np.frombuffer(raw["scores"], np.float32)
    class_ids = np.frombuffer(raw["class_ids"], np.int32)
    # A server of release 0.3 has no kinds, and no features.
    labels, codes, kinds, model_ids = (
        _texts(raw.get(name, b"")) for name in ("labels", "codes", "kinds", "model_id")
    )
    grids = None
    if len(raw.get(FEATURES, b"")) > len(counts):  # Otherwise each is a single zero.
        shape = tuple(answer.outputs[names.index(FEATURES)].shape)
        grids = np.frombuffer(raw[FEATURES], np.int8).reshape(shape)
    padded = len(scores) // len(counts)
    rows = [slice(at * padded, at * padded + count) for at, count in enumerate(counts)]
    return [
        Detections(
            xyxy=boxes[own].copy(),
            scores=scores[own].copy(),
            class_ids=class_ids[own].copy(),
            labels=labels[own],
            codes=codes[own],
            image_size=sizes[at],
            model_id=model_ids[at],
            kinds=kinds[own],
            features=None if grids is None else _on_the_image(grids[at]),
        )
        for at, own in enumerate(rows)
    ]


def _texts(content: bytes) -> tuple[str, ...]:
    texts, end = [], 0
    while end < len(content):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(content, end)[0]
        texts.append(content[start:end].decode())
    return tuple(texts)


def _on_the_image(grid: NDArray[np.int8]) -> NDArray[np.int8] | None:
    """Without the rows and columns of zeros that lie on the canvas's padding."""
    rows, columns = grid.any(axis=2).nonzero()
    return grid[: rows.max() + 1, : columns.max() + 1].copy() if rows.size else None
