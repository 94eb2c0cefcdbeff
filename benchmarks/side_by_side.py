"""Runs SewerLens and its peers in turn, on the same cores and bytes. See docs/benchmarks.md."""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import samples
from contest import rivals
from contest.bare import Bare
from contest.results import Entry, Figure, Race, markdown, plot
from contest.rivals import Arena, Settings
from contest.served import Served
from frames import load_frames
from timing import CACHE, machine, megabytes

from sewerlens.client.client import IN_FLIGHT
from sewerlens.client.probe import probe
from sewerlens.core.access import Endpoint
from sewerlens.core.bundle import PACKAGED, Bundle
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.cores import usable_cores
from sewerlens.core.errors import SewerLensError, UsageError
from sewerlens.detection.connect import serve_bundles


class Peer(NamedTuple):
    """A row: which of SewerLens's models it is set against, and the least ratio to reach."""

    model: str
    name: str
    target: float | None
    start: Callable[[ExitStack, Arena, Bundle], Settings]


MODELS = {
    "yolox-s": "YOLOX-s",
    "efe-ssd": "EFE-SSD",
    "starter": "The starter",
    "starter-fast": "starter-fast",
}
_YOLO26N = "Ultralytics YOLO26n at 416"
_start_yolo26n = partial(rivals.ultralytics, "yolo26n", 416)
PEERS = {
    "paper": Peer("yolox-s", "pixeltable-yolox in PyTorch", 8, partial(rivals.pytorch, "yolox")),
    "textbook": Peer("yolox-s", "A textbook Triton ensemble", 4, rivals.textbook),
    "yolo26s": Peer(
        "yolox-s", "Ultralytics YOLO26s at 640", 1.5, partial(rivals.ultralytics, "yolo26s", 640)
    ),
    "pytorch": Peer("efe-ssd", "PyTorch, FP32", 4, partial(rivals.pytorch, "fp32")),
    "bf16": Peer("efe-ssd", "PyTorch, bf16", None, partial(rivals.pytorch, "bf16")),
    "yolo26n": Peer("starter", _YOLO26N, 1.2, _start_yolo26n),
    "yolo26n-fast": Peer("starter-fast", _YOLO26N, 2, _start_yolo26n),
}
ROWS = (*MODELS, *PEERS)
_GPU_ROWS = (*MODELS, "paper", "pytorch", "bf16")

# Several, or a slow moment would condemn a contestant to its second-best setting.
_TRIALS, _TRIAL_SHARE = 3, 0.25


def say(message: str) -> None:
    """Progress, on standard error."""
    print(time.strftime("%X"), message, file=sys.stderr, flush=True)


def choose(entry: Entry, settings: Settings, seconds: float) -> str:
    """Try each setting briefly in turn, which also warms it up, and keep the fastest."""
    for name, job in [*settings.items()] * _TRIALS:
        entry.tried[name] = max(entry.tried.get(name, 0), job(seconds * _TRIAL_SHARE).rate)
    entry.setting = max(settings, key=lambda name: entry.tried[name])
    return entry.setting


def find_ensemble(server: Endpoint, bundle: Bundle) -> str:
    """The name under which a running server has this bundle."""
    for name, model_id in probe(server, [], timeout=30).items():
        if model_id == bundle.manifest.model_id:
            return name
    raise UsageError(f"{server} does not serve {bundle.folder}")


def race(model: str, bundle: Bundle, arena: Arena, options: argparse.Namespace) -> Race:
    """Start everyone, then time them in turn, round after round, so that drift hits all alike."""
    seconds, server, name = options.seconds, options.server, DEFAULT_MODEL_NAME
    is_starter = model in PACKAGED
    with ExitStack() as stack:
        others = set(psutil.Process().children())
        if server:
            name = find_ensemble(server, bundle)
        else:
            embedded = serve_bundles({name: bundle.folder}, options.precision)
            server = Endpoint(stack.enter_context(embedded).address)
        serving = set(psutil.Process().children()) - others
        served = stack.enter_context(closing(Served(server, name, arena.images, arena.in_flight)))
        precision = served.client.manifest.precision
        field: list[tuple[Entry, Settings]] = [
            (Entry("SewerLens"), {precision.upper(): served.flat_out})
        ]
        singly: Settings = {"as a thin client": partial(served.flat_out, per_request=1)}
        field.append((Entry("One image a request"), singly))
        if bundle.manifest.family == "yolox" and not options.server:
            # No class tower can be skipped, and NMS gets every candidate.
            worst_case: Settings = {"min_score 0": partial(served.flat_out, min_score=0)}
            field.append((Entry("Its worst case"), worst_case))
        bare = None if options.server else Bare(bundle, precision, arena.images)
        if bare:
            splits = rivals.core_splits().items()
            settings: Settings = {key: partial(bare.flat_out, *split) for key, split in splits}
            bare_entry = Entry("Its bare network", 0.85 if model == "yolox-s" else None)
            field.append((bare_entry, settings))
        for key, peer in PEERS.items():
            if peer.model == model and key in options.rows:
                say(f"Starting {peer.name}; its first run prepares its model")
                target = None if options.server else peer.target
                field.append((Entry(peer.name, target), peer.start(stack, arena, bundle)))

        jobs = [(entry, settings[choose(entry, settings, seconds)]) for entry, settings in field]
        for _ in range(options.rounds):
            for entry, job in jobs:
                rate, entry.boxes, entry.stages = job(seconds)
                entry.rates.append(rate)
                say(f"{MODELS[model]}, {entry.name}: {rate:.1f} frames a second")

        ours = field[0][0]
        idle, ours.stages = served.alone(seconds / 2)
        latencies = served.at_rate(ours.rate / 2, 2.5 * seconds)
        p99 = float(np.percentile(latencies, 99))
        figures = [
            Figure("Median latency when idle", idle, "ms", 15 if is_starter else None),
            Figure(f"p99 at half of capacity, of {len(latencies)} frames", p99, "ms"),
            Figure("That over the idle median", p99 / idle, "times", 3),
        ]
        if bare:
            bare_entry.boxes = None
            usual, worst = bare.nms(usable_cores())
            figures += [
                Figure("NMS at the default threshold", usual, "ms", 0.3),
                Figure("NMS with every candidate above it", worst, "ms", 5),
                Figure("Serving processes", megabytes(serving), "MB", 1000 if is_starter else None),
            ]
    width, height = bundle.manifest.canvas
    return Race(f"{MODELS[model]} at {width}x{height}", [entry for entry, _ in field], figures)


def parse() -> argparse.Namespace:
    """The command line. Without `--rows`, every row whose bundle and peer were given."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("frames", type=Path, nargs="?", help="a folder of JPEGs; by default rendered PAL frames")
    for model, title in MODELS.items():
        default = model if model in PACKAGED else None
        add(f"--{model}", dest=model, default=default, metavar="BUNDLE", help=f"{title}, trained")
    add("--peer-python", type=Path, help="the Python of an environment with Ultralytics")
    add("--rows", nargs="+", choices=ROWS, help="a model's name runs it without peers")
    add("--precision", choices=("int8", "fp32"), help="to serve")
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=4, help="for each contestant in each round")
    add("--in-flight", type=int, default=max(IN_FLIGHT, 8 * usable_cores()), help="images")
    add("--server", type=Endpoint, metavar="HOST:PORT", help="a Triton on this host, as for a GPU")
    add("--out", type=Path, default=Path("side-by-side"), help="for the table and the plot")
    add("--cache", type=Path, default=CACHE, help="for the peers' models")
    options = parser.parse_args()
    if min(options.rounds, options.seconds, options.in_flight) <= 0:
        parser.error("--rounds, --seconds and --in-flight must be above 0")

    def lacks(row: str) -> str | None:
        if not vars(options)[model_of(row)]:
            return f"--{model_of(row)}"
        if options.server and row not in _GPU_ROWS:
            return "the embedded server, since its peer runs on the CPU"
        is_ultralytics = row.startswith("yolo26")
        return "--peer-python" if is_ultralytics and not options.peer_python else None

    for row in options.rows or ROWS:
        if lacks(row):
            (parser.error if options.rows else say)(f"the row {row} needs {lacks(row)}")
    options.rows = [row for row in options.rows or ROWS if not lacks(row)]
    return options


def model_of(row: str) -> str:
    """The model that SewerLens serves for a row."""
    return PEERS[row].model if row in PEERS else row


def main() -> None:
    """Print the tables, and write them with the plot and the raw figures."""
    options = parse()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    images, hardware = load_frames(options.frames), machine()
    bundles = {model: Bundle.open(vars(options)[model]) for model in map(model_of, options.rows)}
    for folder in (options.cache, options.out):
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        frames = samples.image_folder(Path(scratch, "frames"), images, len(images), None)
        arena = Arena(
            images, frames, options.cache.resolve(), options.peer_python, options.in_flight
        )
        wanted = {model_of(row) for row in options.rows}
        races = [race(model, bundles[model], arena, options) for model in MODELS if model in wanted]
    models = ", ".join(f"{model} {bundle.manifest.model_id}" for model, bundle in bundles.items())
    text = (
        f"{hardware}. {len(images)} frames; {options.rounds} rounds of {options.seconds:g} s. "
        f"Models: {models}.\n\n{markdown(races)}"
    )
    print(text)
    (options.out / "results.md").write_text(text)
    (options.out / "results.json").write_text(json.dumps([asdict(one) for one in races], indent=1))
    plot(races, options.out / "throughput.png")


if __name__ == "__main__":
    try:
        main()
    except SewerLensError as error:
        raise SystemExit(str(error)) from error
