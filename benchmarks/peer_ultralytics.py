"""Times Ultralytics YOLO26n at 416 in OpenVINO INT8. It is AGPL, so it gets its own environment.

    peer_ultralytics.py prepare FOLDER DATA_YAML
    peer_ultralytics.py detect FOLDER IMAGES COUNT
    peer_ultralytics.py track FOLDER VIDEO STRIDE

Its weights are untrained, so it finds nothing and has nothing to track, which favours it.
"""

import itertools
import json
import os
import sys
import time
from pathlib import Path

os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "OPENVINO_TELEMETRY_OPTOUT": "1"}

from ultralytics import YOLO

SIDE = 416


def main(job: str, folder: str, source: str, amount: str = "0") -> None:
    """Print the figures as the last line."""
    weights = Path(folder, "yolo26n.pt")
    if job == "prepare":
        weights.parent.mkdir(parents=True, exist_ok=True)
        YOLO("yolo26n.yaml").save(weights)
        YOLO(weights).export(format="openvino", int8=True, imgsz=SIDE, data=source)
        return
    model = YOLO(weights.with_name("yolo26n_int8_openvino_model"), task="detect")
    if job == "detect":
        paths = list(
            itertools.islice(itertools.cycle(sorted(Path(source).glob("*.jpg"))), int(amount))
        )
        model(paths[0], imgsz=SIDE, verbose=False)
        results = (model(path, imgsz=SIDE, verbose=False) for path in paths)
    else:
        options = {"imgsz": SIDE, "vid_stride": int(amount), "stream": True, "verbose": False}
        results = model.track(source, tracker="bytetrack.yaml", **options)
    started = time.perf_counter()
    frames = sum(1 for _ in results)
    print(json.dumps({"frames": frames, "seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main(*sys.argv[1:])
