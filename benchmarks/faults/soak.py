"""A long run, to show that nothing leaks."""

import itertools
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, Row, Server, serving
from .mutations import mutations
from .traffic import in_turn, request_for

_IN_FLIGHT = 12
# Sent over and over, so that the warm-up has met every one of them.
_DISTINCT = 500


def run(bench: Bench) -> Iterator[Row]:
    """Some of the requests are damaged images, so that every decoder's error paths are soaked."""
    damaged = round(bench.damaged_share * _DISTINCT)
    images = [*itertools.islice(mutations(bench.frames[0]), damaged)]
    images += itertools.islice(itertools.cycle(bench.frames), _DISTINCT - damaged)
    random.Random(0).shuffle(images)
    requests = [request_for(image) for image in images]
    warm_up, count = (_DISTINCT * bench.scaled(n / _DISTINCT) for n in (2000, 100_000))
    with serving() as server:

        def send(number: int) -> Counter[str]:
            replies = in_turn(server.address, requests * (number // _DISTINCT), _IN_FLIGHT)
            return Counter(reply.status for reply in replies)

        send(warm_up)
        # Shared memory grows, a megabyte at a time, to the largest batch yet seen.
        largest = request_for(*[max(bench.frames, key=len)] * _IN_FLIGHT)
        list(in_turn(server.address, [largest] * 8, 2))
        pids, before = bench.stage_pids(), (server.memory(), _shared_memory(server))
        statuses = send(count)
        after = (server.memory(), _shared_memory(server))
        is_same_server = bench.stage_pids() == pids
    is_answered = statuses["OK"] >= count // _DISTINCT * (_DISTINCT - damaged)
    yield Row(
        f"{count:,} requests, {bench.damaged_share:.0%} of them damaged images",
        ", ".join(f"{number:,} {status}" for status, number in statuses.most_common()),
        "no other status, no restart",
        is_answered and statuses.keys() <= {"OK", "INVALID_ARGUMENT"} and is_same_server,
    )
    for name, first, last in zip(("Memory", "`/dev/shm`"), before, after, strict=True):
        result = f"{first / 2**20:.0f} to {last / 2**20:.0f} MB, {last / first - 1:+.1%}"
        yield Row(
            f"{name} after {warm_up:,}, and at the end", result, "under +5%", last < 1.05 * first
        )


def _shared_memory(server: Server) -> int:
    family = server.process.children(recursive=True)
    paths = {region.path for member in family for region in member.memory_maps()}
    return sum(Path(path).stat().st_size for path in paths if path.startswith("/dev/shm/"))
