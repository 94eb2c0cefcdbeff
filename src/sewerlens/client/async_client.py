"""The client for programs that use asyncio."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from typing import TYPE_CHECKING, Self

from sewerlens.client.client import DEFAULT_SERVER, DEFAULT_TIMEOUT_SECONDS, IN_FLIGHT, Client
from sewerlens.client.messages import infer_request, read_detections
from sewerlens.client.payload import Taken, check_several, take, to_payload
from sewerlens.client.result import Result
from sewerlens.core.access import Tls
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.detections import Detections
from sewerlens.core.errors import ImageError, UsageError
from sewerlens.core.images import ImageSource

if TYPE_CHECKING:
    from sewerlens.core.manifest import Manifest


class AsyncClient:
    """`Client` for asyncio, with the same arguments, retries and errors.

    Files are read and pixels encoded off the event loop. It may be made before the loop runs.
    """

    def __init__(
        self,
        server: str = DEFAULT_SERVER,
        model_name: str = DEFAULT_MODEL_NAME,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        *,
        key: str | None = None,
        tls: Tls | None = None,
    ) -> None:
        self.server = server
        self.model_name = model_name
        self._client = Client(server, model_name, timeout, key=key, tls=tls)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connection."""
        self._client.close()

    async def manifest(self) -> "Manifest":
        """The served model's classes, thresholds, accuracy and licence."""
        return await asyncio.to_thread(self._client.refresh_manifest)

    async def detect(
        self, image: ImageSource, min_score: float | None = None, *, features: bool = False
    ) -> Detections:
        """As `Client.detect`. Cancelling it cancels the request."""
        return await self._infer(await asyncio.to_thread(to_payload, image), min_score, features)

    async def detect_many(
        self,
        images: Iterable[ImageSource] | AsyncIterable[ImageSource],
        min_score: float | None = None,
        in_flight: int = IN_FLIGHT,
        *,
        features: bool = False,
    ) -> AsyncGenerator[Result, None]:
        """Like `detect`, for many images: results come in order, and a bad image fails alone.

        At most `in_flight` images are taken ahead of the results, so `images` may be endless. No
        result waits for a later image, so it may be a live camera.
        """
        check_several(images)
        if in_flight < 1:
            raise UsageError(f"in_flight must be 1 or more, not {in_flight}")
        room = asyncio.Semaphore(in_flight - 1)
        sent: asyncio.Queue[asyncio.Task[Result] | None] = asyncio.Queue()

        async def send(image: ImageSource) -> None:
            taken = await asyncio.to_thread(take, image)
            sent.put_nowait(asyncio.create_task(self._result(taken, min_score, features)))
            await room.acquire()

        async def send_all() -> None:
            try:
                if isinstance(images, AsyncIterable):
                    async for image in images:
                        await send(image)
                else:
                    for image in images:
                        await send(image)
            finally:
                sent.put_nowait(None)

        sender = asyncio.create_task(send_all())
        try:
            while request := await sent.get():
                yield await request
                room.release()
            await sender  # Raises what `images` raised.
        finally:
            unfinished = [sender, *filter(None, (sent.get_nowait() for _ in range(sent.qsize())))]
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    async def _result(self, image: Taken, min_score: float | None, features: bool) -> Result:
        try:
            payload = await asyncio.to_thread(image.payload)
            return Result(image.source, await self._infer(payload, min_score, features))
        except ImageError as error:
            return Result(image.source, error)

    async def _infer(self, payload: bytes, min_score: float | None, features: bool) -> Detections:
        request = infer_request(self.model_name, [payload], min_score, features)
        return read_detections(await self._client.caller.infer_async(request))[0]
