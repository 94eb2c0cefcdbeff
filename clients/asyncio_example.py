"""Detects defects in many images at once. Copy this file; it does not need SewerLens.

pip install "tritonclient[grpc]"
python asyncio_example.py localhost:8001 frame.jpg [more.jpg ...]
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from tritonclient.grpc import aio as triton
from tritonclient.utils import InferenceServerException

MODEL = "sewer_defects"
DEADLINE_SECONDS = 30
IN_FLIGHT = 8


async def inspect_file(client: triton.InferenceServerClient, path: str) -> dict[str, Any]:
    """One image's defects, with boxes as x1, y1, x2, y2 in its pixels; or why it failed."""
    try:
        # It must be dtype=object: NumPy's own bytes type drops trailing zero bytes.
        image = np.array([[await asyncio.to_thread(Path(path).read_bytes)]], dtype=object)
        request = triton.InferInput("image", [1, 1], "BYTES").set_data_from_numpy(image)
        answer = await client.infer(MODEL, [request], client_timeout=DEADLINE_SECONDS)
    except (OSError, InferenceServerException) as error:
        return {"source": path, "error": str(error)}
    found = [
        {
            "label": answer.as_numpy("labels")[0, row].decode(),
            "code": answer.as_numpy("codes")[0, row].decode(),
            "score": float(answer.as_numpy("scores")[0, row]),
            "box": answer.as_numpy("boxes")[0, row].tolist(),
        }
        for row in range(answer.as_numpy("count").item())
    ]
    return {"source": path, "detections": found}


async def main(server: str, paths: list[str]) -> int:
    """Print one JSON line for each image, in order, and return 1 if any failed."""
    slots = asyncio.Semaphore(IN_FLIGHT)
    status = 0
    async with triton.InferenceServerClient(server) as client:

        async def in_turn(path: str) -> dict[str, Any]:
            async with slots:
                return await inspect_file(client, path)

        for task in [asyncio.create_task(in_turn(path)) for path in paths]:
            line = await task
            print(json.dumps(line))
            status |= "error" in line
    return status


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1], sys.argv[2:])) if len(sys.argv) > 2 else __doc__)
