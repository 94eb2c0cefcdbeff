"""Each stage killed, frozen, and paused, under load and in the middle of an inspection."""

import itertools
import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from sewerlens import Client
from sewerlens.rendering.clip import DEMO

from .bench import SEWERLENS, Bench, Row, serving

_FAULTS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP, "paused": signal.SIGSTOP}
# Long enough for Triton to give a request up, and too short for the stage to count as hung.
_PAUSE_SECONDS = 1.4
_GIVE_UP_SECONDS = 90


def run(bench: Bench) -> Iterator[Row]:
    """Service is back when `health --local` passes again, and a request has been answered."""
    DEMO.write(video := bench.folder / "survey.mp4")
    with serving() as server, Client(server.address) as client, ThreadPoolExecutor(1) as sender:

        def inspect(out: Path) -> "subprocess.Popen[bytes]":
            command = [*SEWERLENS, "inspect", f"--out={out}", f"--server={server.address}", video]
            return subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)

        def load(done: threading.Event) -> bool:
            """Whether every request got its usual answer."""
            frames = itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(bench.frames))
            results = client.detect_many(frames, in_flight=3)
            return not sum(one.detections.to_dict() != usual[one.source] for one in results)

        usual: dict[object, object] = {one: client.detect(one).to_dict() for one in bench.frames}
        inspect(bench.folder / "undisturbed").wait()
        expected = _observations(bench.folder / "undisturbed")
        stages = sorted({name.split("_")[-3] for name in bench.stage_pids()})
        for stage, (fault, sent) in itertools.product(stages, _FAULTS.items()):
            out, done = bench.folder / f"{stage}-{fault}", threading.Event()
            [pid, *_] = (pid for name, pid in bench.stage_pids().items() if f"_{stage}" in name)
            with inspect(out) as inspection:
                _wait_until(partial(_is_scanning, out))
                loaded = sender.submit(load, done)
                try:
                    time.sleep(0.1)
                    os.kill(pid, sent)
                    was_running, start = inspection.poll() is None, time.monotonic()
                    if fault == "paused":
                        time.sleep(_PAUSE_SECONDS)
                        os.kill(pid, signal.SIGCONT)
                    _wait_until(lambda: not _is_healthy())
                    seen = time.monotonic() - start
                    _wait_until(_is_healthy)
                    client.detect(bench.frames[0])
                    back = time.monotonic() - start
                finally:
                    done.set()
            is_same = was_running and not inspection.returncode and _observations(out) == expected
            is_same &= loaded.result() and bool(expected)
            yield Row(
                f"{stage} {fault}: health fails, service is back, results",
                f"{seen:.1f} s, {back:.1f} s, {'same' if is_same else 'different'}",
                "10 s, 30 s, same",
                seen < 10 and back < 30 and is_same,
            )


def _is_healthy() -> bool:
    return not subprocess.run([*SEWERLENS, "health", "--local"], capture_output=True).returncode


def _is_scanning(report: Path) -> bool:
    """Whether the first answers have come, and given the filmstrip a picture."""
    return any(report.glob(".partial-*/**/*.jpg"))


def _wait_until(condition: Callable[[], bool]) -> None:
    start = time.monotonic()
    while not condition() and time.monotonic() - start < _GIVE_UP_SECONDS:
        time.sleep(0.1)


def _observations(report: Path) -> object:
    return json.loads((report / "observations.json").read_bytes())["observations"]
