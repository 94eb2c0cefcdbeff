"""Detects defects with NVIDIA's client library. Copy this file; it does not need SewerLens.

pip install "tritonclient[grpc]"
python tritonclient_example.py localhost:8001 frame.jpg [more.jpg ...]
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from tritonclient import grpc as triton

MODEL = "sewer_defects"
DEADLINE_SECONDS = 30


def detect(client: triton.InferenceServerClient, image: bytes) -> list[dict[str, Any]]:
    """The defects in one encoded image; boxes are x1, y1, x2, y2 in its pixels."""
    request = triton.InferInput("image", [1, 1], "BYTES")
    # It must be dtype=object: NumPy's own bytes type drops trailing zero bytes.
    request.set_data_from_numpy(np.array([[image]], dtype=object))
    answer = client.infer(MODEL, [request], client_timeout=DEADLINE_SECONDS)
    count = answer.as_numpy("count").item()
    columns = (answer.as_numpy(name)[0, :count] for name in ("labels", "codes", "scores", "boxes"))
    return [
        {"label": label.decode(), "code": code.decode(), "score": float(score), "box": box.tolist()}
        for label, code, score, box in zip(*columns, strict=True)
    ]


def main(server: str, paths: list[str]) -> int:
    """Print one JSON line for each image, and return 1 if any failed."""
    status = 0
    with triton.InferenceServerClient(server) as client:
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
