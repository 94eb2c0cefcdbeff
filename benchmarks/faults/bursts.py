"""Short bursts of requests, which a queue policy can make Triton's batcher sleep through."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import cast

from tritonclient.grpc import model_config_pb2 as pb

from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.manifest import Precision
from sewerlens.exporting.gpu.plans import Plans
from sewerlens.exporting.gpu.target import TensorRt
from sewerlens.exporting.repository import export_repository
from sewerlens.exporting.targets import CPU, Target
from sewerlens.serving.embedded.server import EmbeddedServer
from sewerlens.serving.layout import CONFIG, STAGE_PARAMETER, VERSION, Stage, stage_name
from sewerlens.serving.model_config import read_config, write_config

from .bench import Bench, Row
from .traffic import at_rate, in_turn, request_for

_BURST = 6
_WITHIN_SECONDS = 0.003
_STALL_MS = 100
# The batcher sleeps for half a second, which tells its stalls from a busy machine's.
_SLEPT_MS = 450


class StandInGpu(TensorRt):
    """The TensorRT configs, with a Python model on one thread in the plan's place."""

    def __init__(self) -> None:
        super().__init__(cast("Plans", None))

    def fit(self, config: pb.ModelConfig, stage: Stage, cores: int) -> pb.ModelConfig:
        config = super().fit(config, stage, cores)
        # Otherwise the embedded server would fit the instances to its own cores.
        config.parameters.pop(STAGE_PARAMETER, None)
        if stage == "network":
            config.platform, config.backend = "", "python"
            # TensorRT's two instances share one thread.
            del config.instance_group[:]
            config.instance_group.add(count=1, kind=pb.ModelInstanceGroup.KIND_CPU)
        return config

    def write_network(self, bundle: Bundle, precision: Precision, folder: Path) -> None:
        """The stand-in has no weights."""


_TIMED_OUT: tuple[Stage | None, ...] = (None, "preprocess", "network")
_TARGETS: dict[str, Target] = {"TensorRT configs": StandInGpu(), "CPU configs": CPU}


def run(bench: Bench) -> Iterator[Row]:
    """Each repository as it is exported, and then with a time-out on one queue, to compare."""
    requests, count = [request_for(frame) for frame in bench.frames], bench.scaled(80, 5)
    for (name, target), timed_out in product(_TARGETS.items(), _TIMED_OUT):
        if target is CPU and timed_out == "network":
            continue
        with EmbeddedServer(partial(_export, target, timed_out)) as server:
            in_turn(server.address, requests * 8, _BURST)
            slowest = sorted(1000 * _burst(server.address, requests) for _ in range(count))
        stalls, slept = (sum(ms > limit for ms in slowest) for limit in (_STALL_MS, _SLEPT_MS))
        measure = f"of {count} bursts, those over 100 and 450 ms; the median and the slowest"
        result = f"{stalls} and {slept}; {slowest[count // 2]:.0f} and {slowest[-1]:.0f} ms"
        if timed_out:
            yield Row(f"{name}, with a time-out on {timed_out}", result, "for comparison", True)
        elif target is CPU:  # A real network on a CPU may need 100 ms for a burst.
            yield Row(f"{name}: {measure}", result, "none over 450 ms", not slept)
        else:
            yield Row(f"{name}: {measure}", result, "none over 100 ms", not stalls)


def _export(target: Target, timed_out: Stage | None, out: Path) -> None:
    export_repository({DEFAULT_MODEL_NAME: Bundle.open()}, out, target=target)
    if target is not CPU:
        stand_in = Path(__file__).with_name("stand_in_network.py").read_text()
        (out / stage_name(DEFAULT_MODEL_NAME, "network") / VERSION / "model.py").write_text(
            stand_in
        )
    if timed_out:
        path = out / stage_name(DEFAULT_MODEL_NAME, timed_out) / CONFIG
        config = read_config(path)
        if timed_out == "preprocess":  # The time-out takes the place of its own way to shed load.
            config.dynamic_batching.Clear()
        config.dynamic_batching.default_queue_policy.default_timeout_microseconds = 10_000_000
        write_config(path, config)


def _burst(address: str, requests: list[bytes]) -> float:
    """The seconds that its slowest request took."""
    time.sleep(0.02)
    replies = at_rate(address, requests, _BURST / _WITHIN_SECONDS, _WITHIN_SECONDS)
    if failed := {reply.status for reply in replies} - {"OK"}:
        raise SystemExit(f"a burst's requests ended as {', '.join(failed)}")
    return max(reply.seconds for reply in replies)
