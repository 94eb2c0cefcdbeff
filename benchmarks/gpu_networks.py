"""Each trained network on a GPU, in PyTorch: its accuracy and forward time in FP32 and FP16.

    python benchmarks/gpu_networks.py DATASET CHECKPOINT...

This needs neither Triton nor TensorRT, and its times are not those of a served engine.
"""

import argparse
import copy
import statistics
from pathlib import Path

import torch

from sewerlens.core.canvas import Canvas
from sewerlens.datasets.read import read_dataset
from sewerlens.metrics.direct import score_network
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.detector import Detector
from sewerlens.training.checkpoint import load_network

BATCHES = (1, 16)
REPEATS = 50


@torch.no_grad()
def forward_milliseconds(
    network: Detector, canvas: Canvas, batch: int, dtype: torch.dtype
) -> float:
    """The median time a frame, replaying a CUDA graph so that Python is left out."""
    network = copy.deepcopy(network).to(dtype)
    images = 255 * torch.rand(batch, canvas.height, canvas.width, 3, dtype=dtype, device="cuda")
    images = images.permute(0, 3, 1, 2)
    for _ in range(3):
        network(images)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(images)
    times = []
    for _ in range(REPEATS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / batch)
    return statistics.median(times)


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description="Check and time trained networks on a GPU.")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("checkpoints", type=Path, nargs="+")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.exit(1, "PyTorch finds no GPU\n")
    torch.backends.cudnn.allow_tf32 = False  # Or FP32 would have FP16's mantissa.
    frames = read_dataset(arguments.dataset, ["val"]).split("val")

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    columns = ["Run", "Precision", "mAP50", "mAP50-95", *(f"ms, batch {n}" for n in BATCHES)]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for checkpoint in arguments.checkpoints:
        state, network = load_network(checkpoint)
        network = network.eval().to("cuda", memory_format=torch.channels_last)  # type: ignore[call-overload]
        canvas = Canvas(*state.recipe.canvas, state.recipe.resize)
        for name, dtype in {"FP32": torch.float32, "FP16": torch.float16}.items():
            with torch.autocast("cuda", torch.float16, enabled=dtype == torch.float16):
                run = Candidates(network).run
                found = score_network(
                    run, frames, state.classes, canvas, state.recipe.iou_threshold
                )
            times = [forward_milliseconds(network, canvas, batch, dtype) for batch in BATCHES]
            figures = " | ".join(f"{one:.3f}" for one in (found.map50, found.map50_95, *times))
            print(f"| {checkpoint.name.partition('.')[0]} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
