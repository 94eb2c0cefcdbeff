"""Starts each peer, and gives its settings as functions that time it."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from peers.protocol import ANSWERS_VARIABLE, Timing

from contest.served import Served
from contest.textbook import write_ensemble
from sewerlens.core.access import Endpoint
from sewerlens.core.bundle import Bundle
from sewerlens.core.cores import usable_cores
from sewerlens.serving.embedded.server import EmbeddedServer

# By name, each way to run a contestant for some seconds.
Settings = dict[str, Callable[[float], Timing]]


@dataclass(frozen=True)
class Arena:
    """What the contestants share. `frames` holds `images` as files, in a folder for this run."""

    images: Sequence[bytes]
    frames: Path
    cache: Path
    peer_python: Path
    in_flight: int

    @property
    def log(self) -> Path:
        """Where the peers' own output goes."""
        return self.cache / "peers.log"

    def environment(self) -> dict[str, str]:
        """For a peer's process, which finds the `peers` package by it."""
        paths = filter(None, (str(Path(__file__).parents[1]), os.getenv("PYTHONPATH")))
        ours = {"PYTHONPATH": os.pathsep.join(paths)}
        return {"YOLO_CONFIG_DIR": str(self.cache)} | dict(os.environ) | ours

    def run(self, command: Sequence[object]) -> None:
        """Run a peer's command to its end."""
        with self.log.open("a") as log:
            words = [str(word) for word in command]
            if subprocess.call(words, stdout=log, stderr=log, env=self.environment()):
                raise SystemExit(f"a peer failed; see {self.log}")


def core_splits() -> dict[str, tuple[int, int]]:
    """The two ends of dividing the cores into instances and threads."""
    cores = usable_cores()
    return {
        f"{count} of {cores // count} thread(s)": (count, cores // count) for count in (1, cores)
    }


def pytorch(job: str, stack: ExitStack, arena: Arena, bundle: Bundle) -> Settings:
    """See peers/pytorch.py."""
    command = (sys.executable, "-m", "peers.pytorch", job, bundle.folder, arena.frames)
    return start(command, stack, arena)


def ultralytics(name: str, side: int, stack: ExitStack, arena: Arena, bundle: Bundle) -> Settings:
    """With as many classes as the bundle."""
    return start(ultralytics_command("detect", name, side, arena, bundle), stack, arena)


def ultralytics_command(
    job: str, name: str, side: int, arena: Arena, bundle: Bundle
) -> list[object]:
    """See peers/ultralytics_yolo.py."""
    program = (arena.peer_python, "-m", "peers.ultralytics_yolo", job)
    return [*program, arena.cache, name, side, len(bundle.manifest.classes), arena.frames]


def textbook(stack: ExitStack, arena: Arena, bundle: Bundle) -> Settings:
    """A Triton of its own, with an ensemble for each way to divide the cores."""
    onnx = arena.cache / f"textbook-{bundle.manifest.model_id}.onnx"
    if not onnx.exists():
        arena.run((sys.executable, "-m", "peers.pytorch", "onnx", bundle.folder, onnx))
    names = {setting: f"textbook{at}" for at, setting in enumerate(core_splits())}

    def write(repository: Path) -> None:
        for setting, split in core_splits().items():
            write_ensemble(repository, names[setting], bundle.manifest, onnx, *split)

    def flat_out(served: Served, seconds: float) -> Timing:
        return served.flat_out(seconds, per_request=1)._replace(stages=served.alone(seconds / 5)[1])

    server = Endpoint(stack.enter_context(EmbeddedServer(write)).address)
    clients = (Served(server, name, arena.images, arena.in_flight) for name in names.values())
    return {
        setting: partial(flat_out, stack.enter_context(closing(served)))
        for setting, served in zip(names, clients, strict=True)
    }


def start(command: Sequence[object], stack: ExitStack, arena: Arena) -> Settings:
    """A peer that answers as in peers/protocol.py, until `stack` closes."""
    reading, writing = os.pipe()
    answers = stack.enter_context(os.fdopen(reading))
    process = stack.enter_context(
        subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=stack.enter_context(arena.log.open("a")),
            stderr=subprocess.STDOUT,
            pass_fds=[writing],
            env=arena.environment() | {ANSWERS_VARIABLE: str(writing)},
            text=True,
        )
    )
    os.close(writing)

    def read() -> str:
        if line := answers.readline():
            return line
        raise SystemExit(f"a peer failed; see {arena.log}")

    def flat_out(setting: str, seconds: float) -> Timing:
        print(json.dumps([setting, seconds]), file=process.stdin, flush=True)
        return Timing(*json.loads(read()))

    return {setting: partial(flat_out, setting) for setting in json.loads(read())}
