"""Detects defects in many images at once. Copy this file; it does not need SewerLens.

pip install "tritonclient[grpc]"
python asyncio_example.py localhost:8001 frame.jpg [more.jpg ...]

It reads the access key from SEWERLENS_KEY. SEWERLENS_TLS=1 or SEWERLENS_TLS_CA (a PEM file) turns
TLS on, and SEWERLENS_TLS_CERT with SEWERLENS_TLS_KEY makes it mutual.
"""

import asyncio
import json
import os
import random
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from tritonclient.grpc import aio as triton
from tritonclient.utils import InferenceServerException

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
IN_FLIGHT = 8


def is_passing(error: Exception) -> bool:
    """Overload and restarts pass. A wrong key or certificate does not, but has the same status."""
    stopped = re.search(
        "UNAVAILABLE|CANCELLED|is not healthy|in ensemble.*unknown model", str(error)
    )
    return bool(stopped) and not re.search("is restricted|[Hh]andshake|Verification", str(error))


async def infer(client: triton.InferenceServerClient, request: triton.InferInput) -> Any:
    """The server's answer, asked for again with back-off while that can help."""
    for pause in PAUSES_SECONDS:
        try:
            return await client.infer(
                MODEL, [request], headers=HEADERS, client_timeout=DEADLINE_SECONDS
            )
        except InferenceServerException as error:
            if not is_passing(error):
                raise
        await asyncio.sleep(pause * random.uniform(0.5, 1))
    return await client.infer(MODEL, [request], headers=HEADERS, client_timeout=DEADLINE_SECONDS)


async def inspect_file(client: triton.InferenceServerClient, path: str) -> dict[str, Any]:
    """One image's detections, with boxes as x1, y1, x2, y2 in its pixels; or why it failed."""
    try:
        # It must be dtype=object: NumPy's own bytes type drops trailing zero bytes.
        image = np.array([[await asyncio.to_thread(Path(path).read_bytes)]], dtype=object)
        request = triton.InferInput("image", [1, 1], "BYTES").set_data_from_numpy(image)
        answer = await infer(client, request)
    except (OSError, InferenceServerException) as error:
        return {"source": path, "error": str(error)}
    found = [
        {
            "label": answer.as_numpy("labels")[0, row].decode(),
            "code": answer.as_numpy("codes")[0, row].decode(),
            "kind": answer.as_numpy("kinds")[0, row].decode(),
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
    async with triton.InferenceServerClient(
        server,
        ssl=USE_TLS,
        root_certificates=CA,
        certificate_chain=CERT,
        private_key=PRIVATE_KEY,
        channel_args=CHANNEL_OPTIONS,
    ) as client:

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
