"""Detects defects with plain gRPC, as one would in any language. Copy it with inference.proto.

pip install grpcio grpcio-tools
python grpcio_example.py localhost:8001 frame.jpg [more.jpg ...]

It reads the access key from SEWERLENS_KEY. SEWERLENS_TLS=1 or SEWERLENS_TLS_CA (a PEM file) turns
TLS on, and SEWERLENS_TLS_CERT with SEWERLENS_TLS_KEY makes it mutual.
"""

import json
import os
import random
import re
import struct
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc

MODEL = "sewer_defects"
DEADLINE_SECONDS = 30
PAUSES_SECONDS = (0.1, 0.2, 0.5, 1, 2, 4, 8)

KEY = os.getenv("SEWERLENS_KEY", "").strip()
HEADERS = {"triton-grpc-protocol-key": KEY} if KEY else {}
CA, CERT, PRIVATE_KEY = (
    os.getenv(f"SEWERLENS_TLS_{name}") or None for name in ("CA", "CERT", "KEY")
)
USE_TLS = bool(CA or CERT or os.getenv("SEWERLENS_TLS") in ("1", "true"))
CHANNEL_OPTIONS = [
    ("grpc.lb_policy_name", "round_robin"),  # Over every address of the server's name.
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    ("grpc.max_reconnect_backoff_ms", 1000),
]

# Compiled as it is imported, from this file's folder.
messages, services = grpc.protos_and_services("inference.proto")


def open_channel(server: str) -> grpc.Channel:
    """A channel to HOST:PORT, encrypted if the environment says so."""
    if not USE_TLS:
        return grpc.insecure_channel(server, CHANNEL_OPTIONS)
    files = (Path(name).read_bytes() if name else None for name in (CA, PRIVATE_KEY, CERT))
    return grpc.secure_channel(server, grpc.ssl_channel_credentials(*files), CHANNEL_OPTIONS)


def is_passing(error: Exception) -> bool:
    """Overload and restarts pass. A wrong key or certificate does not, but has the same status."""
    stopped = re.search(
        "UNAVAILABLE|CANCELLED|is not healthy|in ensemble.*unknown model", str(error)
    )
    return bool(stopped) and not re.search("is restricted|[Hh]andshake|Verification", str(error))


def infer(stub: Any, request: Any) -> Any:
    """The server's answer, asked for again with back-off while that can help."""
    for pause in PAUSES_SECONDS:
        try:
            return stub.ModelInfer(request, DEADLINE_SECONDS, tuple(HEADERS.items()))
        except grpc.RpcError as error:
            if not is_passing(error):
                raise
        time.sleep(pause * random.uniform(0.5, 1))
    return stub.ModelInfer(request, DEADLINE_SECONDS, tuple(HEADERS.items()))


def texts(raw: bytes) -> Iterator[str]:
    """The elements of a BYTES tensor."""
    while raw:
        end = 4 + int.from_bytes(raw[:4], "little")
        yield raw[4:end].decode()
        raw = raw[end:]


def detect(stub: Any, image: bytes) -> list[dict[str, Any]]:
    """The defects and features in one encoded image; boxes are x1, y1, x2, y2 in its pixels."""
    request = messages.ModelInferRequest(
        model_name=MODEL,
        inputs=[messages.Tensor(name="image", datatype="BYTES", shape=[1, 1])],
        raw_input_contents=[struct.pack("<I", len(image)) + image],
    )
    answer = infer(stub, request)
    names = (tensor.name for tensor in answer.outputs)
    raw = dict(zip(names, answer.raw_output_contents, strict=True))
    rows = zip(
        texts(raw["labels"]),
        texts(raw["codes"]),
        texts(raw["kinds"]),
        struct.iter_unpack("<f", raw["scores"]),
        struct.iter_unpack("<4f", raw["boxes"]),
        strict=True,
    )
    found = [
        {"label": name, "code": code, "kind": kind, "score": p, "box": box}
        for name, code, kind, (p,), box in rows
    ]
    return found[: struct.unpack("<i", raw["count"])[0]]


def main(server: str, paths: list[str]) -> int:
    """Print one JSON line for each image, and return 1 if any failed."""
    failures = 0
    with open_channel(server) as channel:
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
