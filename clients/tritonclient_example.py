"""Detects defects with NVIDIA's client library. Copy this file; it does not need SewerLens.

pip install "tritonclient[grpc]"
python tritonclient_example.py localhost:8001 frame.jpg [more.jpg ...]

It reads the access key from SEWERLENS_KEY. SEWERLENS_TLS=1 or SEWERLENS_TLS_CA (a PEM file) turns
TLS on, and SEWERLENS_TLS_CERT with SEWERLENS_TLS_KEY makes it mutual.
"""

import json
import os
import random
import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from tritonclient import grpc as triton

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


def is_passing(error: Exception) -> bool:
    """Overload and restarts pass. A wrong key or certificate does not, but has the same status."""
    stopped = re.search(
        "UNAVAILABLE|CANCELLED|is not healthy|in ensemble.*unknown model", str(error)
    )
    return bool(stopped) and not re.search("is restricted|[Hh]andshake|Verification", str(error))


def infer(client: triton.InferenceServerClient, request: triton.InferInput) -> Any:
    """The server's answer, asked for again with back-off while that can help."""
    for pause in PAUSES_SECONDS:
        try:
            return client.infer(MODEL, [request], headers=HEADERS, client_timeout=DEADLINE_SECONDS)
        except triton.InferenceServerException as error:
            if not is_passing(error):
                raise
        time.sleep(pause * random.uniform(0.5, 1))
    return client.infer(MODEL, [request], headers=HEADERS, client_timeout=DEADLINE_SECONDS)


def detect(client: triton.InferenceServerClient, image: bytes) -> list[dict[str, Any]]:
    """The defects and features in one encoded image; boxes are x1, y1, x2, y2 in its pixels."""
    request = triton.InferInput("image", [1, 1], "BYTES")
    # It must be dtype=object: NumPy's own bytes type drops trailing zero bytes.
    request.set_data_from_numpy(np.array([[image]], dtype=object))
    answer = infer(client, request)
    count = answer.as_numpy("count").item()
    names = ("labels", "codes", "kinds", "scores", "boxes")
    columns = (answer.as_numpy(name)[0, :count] for name in names)
    return [
        {
            "label": label.decode(),
            "code": code.decode(),
            "kind": kind.decode(),
            "score": float(score),
            "box": box.tolist(),
        }
        for label, code, kind, score, box in zip(*columns, strict=True)
    ]


def main(server: str, paths: list[str]) -> int:
    """Print one JSON line for each image, and return 1 if any failed."""
    status = 0
    with triton.InferenceServerClient(
        server,
        ssl=USE_TLS,
        root_certificates=CA,
        certificate_chain=CERT,
        private_key=PRIVATE_KEY,
        channel_args=CHANNEL_OPTIONS,
    ) as client:
        for path in paths:
            try:
                found = detect(client, Path(path).read_bytes())
                print(json.dumps({"source": path, "detections": found}))
            except (OSError, triton.InferenceServerException) as error:
                print(json.dumps({"source": path, "error": str(error)}))
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]) if len(sys.argv) > 2 else __doc__)
