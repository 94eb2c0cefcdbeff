"""Five times a slow network's capacity."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait

from sewerlens.core.bundle import Bundle

from .bench import Bench, Row, serving
from .traffic import Reply, at_rate, in_turn, repeated, request_for

_FACTOR = 5
_PATIENT_IN_FLIGHT = 12


def run(bench: Bench) -> Iterator[Row]:
    """Capacity is what one client gets that keeps the server supplied."""
    requests = [request_for(frame) for frame in bench.frames]
    seconds, calm = bench.scaled(60, 5), bench.scaled(10, 3)
    manifest = Bundle.open(bench.slow_model).manifest
    with serving(bench.slow_model) as server, ThreadPoolExecutor(1) as sender:

        def patiently(length: float) -> tuple[list[Reply], float]:
            start = time.monotonic()
            replies = in_turn(server.address, repeated(requests, length), _PATIENT_IN_FLIGHT)
            return replies, _served(replies) / (time.monotonic() - start)

        patiently(1)
        before, capacity = patiently(calm)
        memory = peak = server.memory()
        start = time.monotonic()
        flood = sender.submit(at_rate, server.address, requests, _FACTOR * capacity, seconds)
        while wait([flood], timeout=2).not_done:
            peak = max(peak, server.memory())
        after, recovered = patiently(calm)

    replies = flood.result()
    kept = _served(replies) / (max(reply.ended for reply in replies) - start) / capacity
    statuses = Counter(reply.status for reply in replies)
    waits = [reply.seconds for reply in replies if reply.status == "UNAVAILABLE"]
    refusal = statistics.median(waits or [float("inf")])
    network = f"{manifest.architecture.name} {manifest.precision.upper()}"
    yield Row(
        f"One patient client of {network}, at {capacity:.0f} a second: refused",
        f"{len(before) - _served(before)} of {len(before)}",
        "0",
        _served(before) == len(before),
    )
    yield Row(
        f"{_FACTOR} times that for {seconds} s: how requests ended",
        ", ".join(f"{count:,} {status}" for status, count in statuses.most_common()),
        "OK or UNAVAILABLE",
        statuses.keys() <= {"OK", "UNAVAILABLE"},
    )
    yield Row("Median refusal", f"{1000 * refusal:.0f} ms", "under 250 ms", refusal < 0.25)
    yield Row("Throughput kept", f"{kept:.0%}", "over 70%", kept > 0.7)
    yield Row(
        "Memory before, and at its peak",
        f"{memory >> 20} MB, {peak >> 20} MB",
        "under twice",
        peak < 2 * memory,
    )
    yield Row(
        "The patient client straight afterwards",
        f"{len(after) - _served(after)} refused, {recovered:.0f} a second",
        "0 refused",
        _served(after) == len(after),
    )


def _served(replies: list[Reply]) -> int:
    return sum(reply.status == "OK" for reply in replies)
