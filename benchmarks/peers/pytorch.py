"""A bundle's weights in plain PyTorch, on a GPU if there is one.

python -m peers.pytorch yolox BUNDLE FRAMES        The authors' code, from `pixeltable-yolox`.
python -m peers.pytorch fp32|bf16 BUNDLE FRAMES    The network as SewerLens defines it.
python -m peers.pytorch onnx BUNDLE OUT            The authors' network as an ONNX file.
"""

import itertools
import sys
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.ops import batched_nms

from peers.protocol import Step, Steps, answer, published_canvas
from sewerlens.core.bundle import WEIGHTS, Bundle
from sewerlens.core.files import staged
from sewerlens.networks.registry import build_network

_DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_BATCHES = (1, 16) if _DEVICE.type == "cuda" else (1, 4)


def pipeline(
    images: Sequence[bytes],
    batch: int,
    prepare: Callable[[Any], Any],
    network: Callable[[Tensor], Any],
    suppress: Callable[[Any], int],
) -> Steps:
    """JPEG bytes to a count of boxes, with each stage timed."""

    def now() -> float:
        if _DEVICE.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    waiting = itertools.cycle(images)
    while True:
        with torch.inference_mode():
            started = now()
            encoded = (np.frombuffer(one, np.uint8) for one in itertools.islice(waiting, batch))
            canvases = [prepare(cv2.imdecode(one, cv2.IMREAD_COLOR)) for one in encoded]
            tensor = torch.from_numpy(np.stack(canvases)).to(_DEVICE)
            prepared = now()
            output = network(tensor)
            inferred = now()
            boxes = suppress(output)
        stages = {"preprocess": prepared - started, "network": inferred - prepared}
        yield Step(batch, boxes, stages | {"nms": now() - inferred})


def authors_yolox(bundle: Bundle) -> nn.Module:
    """With the bundle's weights, and BatchNorm fused as by the authors' `--fuse`."""
    from yolox.config import YoloxConfig  # type: ignore[import-untyped]
    from yolox.utils import fuse_model  # type: ignore[import-untyped]

    config = YoloxConfig.get_named_config(bundle.manifest.architecture.name)
    config.num_classes = len(bundle.manifest.classes)
    model = config.get_model()
    model.load_state_dict(load_file(bundle.folder / WEIGHTS))
    return fuse_model(model.eval().requires_grad_(False))


def yolox_settings(bundle: Bundle, images: list[bytes]) -> dict[str, partial[Steps]]:
    """As the authors' evaluation runs it: fused, and in FP16 on a GPU."""
    from yolox.data import ValTransform  # type: ignore[import-untyped]
    from yolox.utils import postprocess

    manifest, transform = bundle.manifest, ValTransform()
    canvas = published_canvas(manifest.canvas)
    precision = torch.float16 if _DEVICE.type == "cuda" else torch.float32
    model = authors_yolox(bundle).to(_DEVICE, precision)

    def suppress(output: Tensor) -> int:
        kept = postprocess(
            output, len(manifest.classes), manifest.min_score, manifest.iou_threshold
        )
        return sum(len(one) for one in kept if one is not None)

    def prepare(pixels: Any) -> Any:
        # S-BIRD's frames are stretched before the authors' code sees them.
        if manifest.resize == "stretch":
            pixels = cv2.resize(pixels, canvas)
        return transform(pixels, None, canvas[::-1])[0]

    stages = (prepare, lambda tensor: model(tensor.to(precision)), suppress)
    return {f"batch {batch}": partial(pipeline, images, batch, *stages) for batch in _BATCHES}


def own_settings(bundle: Bundle, images: list[bytes], bf16: bool) -> dict[str, partial[Steps]]:
    """In either memory format, as PyTorch's tuning guide suggests trying."""
    manifest = bundle.manifest
    built = build_network(manifest.architecture, len(manifest.classes))
    built.load_state_dict(load_file(bundle.folder / WEIGHTS))

    def suppress(decoded: tuple[Tensor, Tensor]) -> int:
        count = 0
        for boxes, scores in zip(*decoded, strict=True):
            rows, classes = (scores >= manifest.min_score).nonzero(as_tuple=True)
            count += len(
                batched_nms(boxes[rows], scores[rows, classes], classes, manifest.iou_threshold)
            )
        return count

    def runner(layout: torch.memory_format) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
        model = deepcopy(built).eval().to(_DEVICE, memory_format=layout)  # type: ignore[call-overload]

        def run(canvases: Tensor) -> tuple[Tensor, Tensor]:
            with torch.autocast(_DEVICE.type, torch.bfloat16, enabled=bf16):
                maps = model(canvases.permute(0, 3, 1, 2).float().contiguous(memory_format=layout))
            return model.decode([level.float() for level in maps])

        return run

    stretch = partial(cv2.resize, dsize=manifest.canvas)
    plain, last = runner(torch.contiguous_format), runner(torch.channels_last)
    return {"batch 1": partial(pipeline, images, 1, stretch, plain, suppress)} | {
        f"channels last, batch {batch}": partial(pipeline, images, batch, stretch, last, suppress)
        for batch in _BATCHES
    }


def write_onnx(bundle: Bundle, out: Path) -> None:
    """FP32 [1, 3, H, W] in; every cell's box, objectness and class scores out."""
    example = torch.zeros(1, 3, *published_canvas(bundle.manifest.canvas)[::-1])
    with staged(out) as draft:
        names = {"input_names": ["canvas"], "output_names": ["cells"]}
        torch.onnx.export(authors_yolox(bundle), (example,), draft, dynamo=False, **names)  # type: ignore[arg-type]


def main(job: str, folder: str, place: str) -> None:
    """Answer side_by_side.py, or write the ONNX file."""
    bundle = Bundle.open(folder)
    if job == "onnx":
        write_onnx(bundle, Path(place))
        return
    torch.backends.cudnn.benchmark = True
    images = [path.read_bytes() for path in sorted(Path(place).iterdir())]
    if job == "yolox":
        answer(partial(yolox_settings, bundle, images))
    else:
        answer(partial(own_settings, bundle, images, job == "bf16"))


if __name__ == "__main__":
    main(*sys.argv[1:])
