"""Times the starter through each interface, on a folder of JPEGs. Run it on a quiet machine.

python benchmarks/detect_speed.py FRAMES [--peer PYTHON FOLDER]
"""

import argparse
import asyncio
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from timing import SEWERLENS, ask_peer, run
from tritonclient.grpc import aio

from sewerlens import Client
from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.detection.connect import serve_bundles
from sewerlens.export.precisions import derive
from sewerlens.serving.runtime import CpuNetwork

FRAMES = 1000
IN_FLIGHT = 12


def median_seconds(job: Callable[[], object], repeats: int) -> float:
    """The median time of a job."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def time_network() -> None:
    """The bare graph on one core, at each precision."""
    bundle = Bundle.open()
    width, height = bundle.manifest.canvas
    canvas = np.random.default_rng(0).integers(256, size=(1, height, width, 3), dtype=np.uint8)
    for precision in bundle.manifest.accuracy:
        network = CpuNetwork(derive(bundle.folder, precision).SerializeToString(), threads=1)
        seconds = median_seconds(lambda network=network: network(canvas), 200)  # type: ignore[misc]
        print(f"network, {precision}, one core: {1000 * seconds:.1f} ms")


async def over_grpc(server: str, images: list[bytes]) -> None:
    """Send every image with `tritonclient` alone."""
    waiting = iter(images)

    async def keep_sending(client: aio.InferenceServerClient) -> None:
        for image in waiting:
            request = aio.InferInput("image", [1, 1], "BYTES")
            await client.infer(
                DEFAULT_MODEL_NAME, [request.set_data_from_numpy(np.array([[image]], object))]
            )

    async with aio.InferenceServerClient(server) as client:
        await asyncio.gather(*(keep_sending(client) for _ in range(IN_FLIGHT)))


def time_folder(server: str, folder: Path, peer: list[Path] | None) -> None:
    """Frames a second through each interface, and the peer's."""
    paths = list(itertools.islice(itertools.cycle(sorted(folder.glob("*.jpg"))), FRAMES))
    images = [path.read_bytes() for path in paths]
    with Client(server) as client:
        width, height = client.detect(images[0]).image_size
        idle = median_seconds(lambda: client.detect(images[0]), 100)
        seconds = {
            "gRPC": median_seconds(lambda: asyncio.run(over_grpc(server, images)), 1),
            "Python": median_seconds(lambda: list(client.detect_many(paths)), 1),
            "command": run(*SEWERLENS, "detect", "--json", "--server", server, *paths).seconds,
        }
    if peer:
        seconds["peer"] = ask_peer(peer[0], "detect", peer[1], folder, FRAMES)["seconds"]
    rates = ", ".join(f"{name} {FRAMES / taken:.0f}" for name, taken in seconds.items())
    print(f"{width}x{height}: {rates} frames a second; one alone takes {1000 * idle:.1f} ms")


def main() -> None:
    """Time the given frames, and copies of them at a small and a large size."""
    parser = argparse.ArgumentParser(description="Time the starter through each interface.")
    parser.add_argument("frames", type=Path)
    parser.add_argument("--peer", type=Path, nargs=2, metavar=("PYTHON", "FOLDER"))
    arguments = parser.parse_args()
    originals = sorted(arguments.frames.glob("*.jpg"))

    time_network()
    one = (*SEWERLENS, "detect", "--json", originals[0])
    print(f"one frame, cold start: {median_seconds(lambda: run(*one), 3):.2f} s")
    with serve_bundles({DEFAULT_MODEL_NAME: "starter"}) as server:
        warm = median_seconds(lambda: run(*one, "--server", server.address), 5)
        print(f"one frame, running server: {warm:.2f} s")
        time_folder(server.address, arguments.frames, arguments.peer)
        for size in ((352, 288), (1920, 1080)):
            with tempfile.TemporaryDirectory() as folder:
                for path in originals:
                    cv2.imwrite(f"{folder}/{path.name}", cv2.resize(cv2.imread(str(path)), size))
                time_folder(server.address, Path(folder), arguments.peer)


if __name__ == "__main__":
    main()
