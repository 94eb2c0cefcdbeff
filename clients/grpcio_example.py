"""Detects defects with plain gRPC, as one would in any language. Copy it with inference.proto.

pip install grpcio grpcio-tools
python grpcio_example.py localhost:8001 frame.jpg [more.jpg ...]
"""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc

MODEL = "sewer_defects"
DEADLINE_SECONDS = 30

# Compiled as it is imported, from this file's folder.
messages, services = grpc.protos_and_services("inference.proto")


def texts(raw: bytes) -> Iterator[str]:
    """The elements of a BYTES tensor."""
    while raw:
        end = 4 + int.from_bytes(raw[:4], "little")
        yield raw[4:end].decode()
        raw = raw[end:]


def detect(stub: Any, image: bytes) -> list[dict[str, Any]]:
    """The defects in one encoded image; boxes are x1, y1, x2, y2 in its pixels."""
    request = messages.ModelInferRequest(
        model_name=MODEL,
        inputs=[messages.Tensor(name="image", datatype="BYTES", shape=[1, 1])],
        raw_input_contents=[struct.pack("<I", len(image)) + image],
    )
    answer = stub.ModelInfer(request, timeout=DEADLINE_SECONDS)
    names = (tensor.name for tensor in answer.outputs)
    raw = dict(zip(names, answer.raw_output_contents, strict=True))
    rows = zip(
        texts(raw["labels"]),
        texts(raw["codes"]),
        struct.iter_unpack("<f", raw["scores"]),
        struct.iter_unpack("<4f", raw["boxes"]),
        strict=True,
    )
    found = [
        {"label": name, "code": code, "score": p, "box": box} for name, code, (p,), box in rows
    ]
    return found[: struct.unpack("<i", raw["count"])[0]]


def main(server: str, paths: list[str]) -> int:
    """Print one JSON line for each image, and return 1 if any failed."""
    failures = 0
    with grpc.insecure_channel(server) as channel:
        stub = services.GRPCInferenceServiceStub(channel)
        for path in paths:
            line: dict[str, Any] = {"source": path}
            try:
                line["detections"] = detect(stub, Path(path).read_bytes())
            except grpc.RpcError as error:
                line["error"] = f"{error.code().name}: {error.details()}"
            except OSError as error:
                line["error"] = str(error)
            print(json.dumps(line))
            failures += "error" in line
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]) if len(sys.argv) > 2 else __doc__)
