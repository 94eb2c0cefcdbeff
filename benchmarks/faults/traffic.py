"""Plain gRPC requests that are never retried, so that every refusal is seen."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import NamedTuple

import grpc
from tritonclient.grpc import service_pb2

from sewerlens.core.contract import DEFAULT_MODEL_NAME

_DEADLINE_SECONDS = 30


class Reply(NamedTuple):
    """A request's gRPC status, how long it took, and when it ended by `time.monotonic()`."""

    status: str
    seconds: float
    ended: float


Send = Callable[[bytes, float], Awaitable[Reply]]


def request_for(*images: bytes) -> bytes:
    """Serialised ahead, since the sender shares the server's cores."""
    request = service_pb2.ModelInferRequest(model_name=DEFAULT_MODEL_NAME)
    request.inputs.add(name="image", datatype="BYTES", shape=[len(images), 1])
    request.raw_input_contents.append(
        b"".join(len(image).to_bytes(4, "little") + image for image in images)
    )
    return request.SerializeToString()


def in_turn(address: str, requests: Iterable[bytes], in_flight: int) -> list[Reply]:
    """Keep so many requests in flight, until there are no more."""
    waiting, replies = iter(requests), []

    async def one_by_one(send: Send) -> None:
        for request in waiting:
            replies.append(await send(request, time.monotonic()))

    async def traffic(send: Send) -> list[Reply]:
        await asyncio.gather(*(one_by_one(send) for _ in range(in_flight)))
        return replies

    return asyncio.run(_connected(address, traffic))


def at_rate(address: str, requests: Sequence[bytes], rate: float, seconds: float) -> list[Reply]:
    """Send on schedule, whatever comes back. Each is timed from when it was due."""

    async def traffic(send: Send) -> list[Reply]:
        start, sent = time.monotonic(), []
        for number, request in zip(range(round(rate * seconds)), itertools.cycle(requests)):
            due = start + number / rate
            await asyncio.sleep(due - time.monotonic())
            sent.append(asyncio.ensure_future(send(request, due)))
        return await asyncio.gather(*sent)

    return asyncio.run(_connected(address, traffic))


def repeated(requests: Sequence[bytes], seconds: float) -> Iterable[bytes]:
    """The requests over and over, for so long."""
    end = time.monotonic() + seconds
    return itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(requests))


async def _connected(
    address: str, traffic: Callable[[Send], Awaitable[list[Reply]]]
) -> list[Reply]:
    async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        await channel.channel_ready()
        infer = channel.unary_unary("/inference.GRPCInferenceService/ModelInfer")

        async def send(request: bytes, due: float) -> Reply:
            call = infer(request, timeout=_DEADLINE_SECONDS)
            status = (await call.code()).name
            return Reply(status, time.monotonic() - due, time.monotonic())

        return await traffic(send)
