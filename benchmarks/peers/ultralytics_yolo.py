"""Ultralytics YOLO26 in OpenVINO INT8, in process. It is AGPL, so it has its own environment.

    python -m peers.ultralytics_yolo detect CACHE NAME SIDE CLASSES FRAMES
    python -m peers.ultralytics_yolo try-tracking CACHE NAME SIDE CLASSES FRAMES VIDEO STRIDE
    python -m peers.ultralytics_yolo track CACHE NAME SIDE CLASSES FRAMES FOOTAGE STRIDE SETTING

Its weights are untrained, so it finds nothing and has nothing to track, which favours it.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "OPENVINO_TELEMETRY_OPTOUT": "1"}

import ultralytics
from ultralytics import YOLO
from ultralytics.nn.tasks import yaml_model_load

from peers.protocol import Step, Steps, answer

# A dynamic export pads a frame only to a multiple of 32, and takes batches.
_EXPORTS = {
    "square": {},
    "square, NMS-free": {"nms": False},
    "dynamic": {"dynamic": True},
}
_CHOICES = {
    f"{kind}, batch {batch}": (kind, batch)
    for kind, batch in [*((kind, 1) for kind in _EXPORTS), ("dynamic", 8)]
}
_LISTED = 5000
_STAGES = {"preprocess": "preprocess", "inference": "network", "postprocess": "nms"}


def export(cache: Path, name: str, side: int, classes: int, frames: Path, kind: str) -> Path:
    """The exported model, which is made once. INT8 is calibrated on the frames."""
    label = f"{name}-{side}-{classes}-{kind.replace(', ', '-')}-{ultralytics.__version__}"
    folder = cache / f"{label}_openvino_model"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            data, layout = Path(scratch, "data.yaml"), Path(scratch, f"{name}.yaml")
            images = str(shutil.copytree(frames, Path(scratch, "images")))
            data.write_text(json.dumps({"train": images, "val": images, "nc": classes}))
            layout.write_text(json.dumps(yaml_model_load(f"{name}.yaml") | {"nc": classes}))
            YOLO(layout).save(weights := layout.with_suffix(".pt"))
            options = {"imgsz": side, "data": data, **_EXPORTS[kind]}
            Path(YOLO(weights).export(format="openvino", quantize=8, **options)).rename(folder)
    return folder


def predict(model: YOLO, listing: Path, side: int, batch: int) -> Steps:
    """Streamed from a list of files, so that Ultralytics decodes ahead on another thread."""
    while True:
        results = model.predict(listing, imgsz=side, batch=batch, stream=True, verbose=False)
        try:
            for group in zip(*[results] * batch, strict=False):
                stages = {
                    ours: sum(one.speed[theirs] for one in group) / 1000
                    for theirs, ours in _STAGES.items()
                }
                yield Step(batch, sum(len(one.boxes) for one in group), stages)
        finally:
            results.close()


def settings(exported: Callable[[str], Path], side: int, frames: Path) -> dict[str, partial[Steps]]:
    """Each export one frame at a time, and the dynamic one in batches too."""
    paths = sorted(frames.iterdir())
    listing = frames.with_suffix(".txt")
    # Ultralytics sorts the list, so each round of the frames gets a folder name of its own.
    rounds = [frames.with_name(f"again-{at:04}") for at in range(-(-_LISTED // len(paths)))]
    for link in rounds:
        if not link.exists():
            link.symlink_to(frames)
    listing.write_text("".join(f"{link / path.name}\n" for link in rounds for path in paths))
    return {
        name: partial(predict, YOLO(exported(kind), "detect"), listing, side, batch)
        for name, (kind, batch) in _CHOICES.items()
    }


def track(model: YOLO, source: str, side: int, stride: int, batch: int) -> Steps:
    """Through a video, or a folder of them. A batch is of frames that follow each other."""
    options = {"imgsz": side, "vid_stride": stride, "batch": batch, "verbose": False}
    for result in model.track(source, tracker="bytetrack.yaml", stream=True, **options):
        yield Step(1, len(result.boxes))


def tracking_settings(
    exported: Callable[[str], Path], source: str, side: int, stride: int
) -> dict[str, partial[Steps]]:
    """As `settings`. A model is loaded only when it is first run."""
    return {
        name: partial(track, YOLO(exported(kind), "detect"), source, side, stride, batch)
        for name, (kind, batch) in _CHOICES.items()
    }


def main(job: str, cache: str, name: str, side: str, classes: str, frames: str, *more: str) -> None:
    """Answer side_by_side.py or video.py, or track through some footage."""
    exported = partial(export, Path(cache), name, int(side), int(classes), Path(frames))
    if job == "detect":
        answer(partial(settings, exported, int(side), Path(frames)))
        return
    source, stride, *chosen = more
    ways = partial(tracking_settings, exported, source, int(side), int(stride))
    if job == "try-tracking":
        answer(ways)
    else:
        for _ in ways()[chosen[0]]():
            pass


if __name__ == "__main__":
    main(*sys.argv[1:])
