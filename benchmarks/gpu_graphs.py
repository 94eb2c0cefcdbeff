"""The accuracy of the graphs that TensorRT is given, run on the CPU by ONNX Runtime.

Usage: python benchmarks/gpu_graphs.py DATASET [--model BUNDLE] [--include '0*.jpg']
"""

import argparse
from pathlib import Path

from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.datasets.yolo import read_yolo
from sewerlens.exporting.gpu.simulate import simulate
from sewerlens.metrics.direct import score_network


def main() -> None:
    """Print a Markdown table. The dataset must list the model's classes in the model's order."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", default="starter")
    parser.add_argument("--include", default="*")
    arguments = parser.parse_args()
    bundle, dataset = Bundle.open(arguments.model), read_yolo(arguments.dataset)
    manifest = bundle.manifest
    if tuple(dataset.classes) != manifest.labels:
        parser.error(f"the dataset's classes are not {', '.join(manifest.labels)}")
    frames = [frame for frame in dataset.split("val") if frame.path.match(arguments.include)]
    canvas = Canvas(*manifest.canvas, manifest.resize)
    print(f"Model {manifest.model_id}, {len(frames)} frames\n")
    print("| Graph | mAP50 | mAP50-95 |\n|---|---|---|")
    for precision in ("fp32", "fp16", "int8"):
        network = simulate(bundle.folder, precision)
        score = score_network(network, frames, manifest.labels, canvas, manifest.iou_threshold)
        print(f"| {precision} | {score.map50:.3f} | {score.map50_95:.3f} |", flush=True)


if __name__ == "__main__":
    main()
