"""Calls Triton with a deadline, and again while that can help."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import closing, suppress
from functools import partial
from typing import Any

import grpc
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse
from tritonclient.utils import InferenceServerException

from sewerlens.client.channel import key_headers, open_channel
from sewerlens.client.retries import FIRST_CONTACT_SECONDS, Attempts, Contact
from sewerlens.core.access import Endpoint
from sewerlens.core.contract import MANIFEST_PARAMETER
from sewerlens.core.errors import SewerLensError, UsageError

_CLOSED = "the client is closed"


class Caller:
    """One channel, shared by threads and event loops."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        if not 0 < timeout < 1e9:
            raise UsageError(f"the timeout must be a number of seconds above 0, not {timeout:g}")
        self._contact = Contact(endpoint, timeout, partial(_offer, endpoint, timeout))
        self._headers = key_headers(endpoint.key)
        self._metadata = tuple(self._headers.items())
        self._triton = open_channel(endpoint.address, endpoint.tls)
        self._closed = threading.Event()

    def close(self) -> None:
        """Close the channel, and end the calls that wait to try again."""
        self._closed.set()
        self._triton.close()

    def call(self, method: str, model_name: str) -> Any:
        """The answer of one of `tritonclient`'s methods, within the timeout."""
        ask = partial(getattr(self._triton, method), model_name, headers=self._headers)
        return self._retried(model_name, lambda seconds: ask(client_timeout=seconds))

    def infer(self, request: ModelInferRequest) -> ModelInferResponse:
        """The answer, within the timeout."""
        ask = partial(self._triton.model_infer, request, metadata=self._metadata)
        return self._retried(request.model_name, lambda seconds: ask(timeout=seconds))

    async def infer_async(self, request: ModelInferRequest) -> ModelInferResponse:
        """`infer` that holds no thread while it waits, and can be cancelled."""
        attempts = Attempts(self._contact, request.model_name)
        while not self._closed.is_set():
            try:
                answer = await self._send(request, attempts.begin())
            except grpc.RpcError as failure:
                # On a thread, since explaining an unknown name asks the server for its models.
                await asyncio.sleep(await asyncio.to_thread(attempts.pause_after, _named(failure)))
            else:
                self._contact.has_answered = True
                return answer
        raise UsageError(_CLOSED)

    def ensembles(self) -> list[str]:
        """The names of the SewerLens models that are served."""
        # The repository's index would be the natural list, but it is part of the closed APIs.
        models = self.call("get_inference_statistics", "").model_stats
        return [
            name
            for name in sorted({model.name for model in models})
            if MANIFEST_PARAMETER in self.call("get_model_config", name).config.parameters
        ]

    def _retried(self, model_name: str, ask: Callable[[float], Any]) -> Any:
        attempts = Attempts(self._contact, model_name)
        while not self._closed.is_set():
            try:
                answer = ask(attempts.begin())
            except grpc.RpcError as failure:
                self._closed.wait(attempts.pause_after(_named(failure)))
            except InferenceServerException as failure:
                self._closed.wait(attempts.pause_after(failure))
            else:
                self._contact.has_answered = True
                return answer
        raise UsageError(_CLOSED)

    async def _send(self, request: ModelInferRequest, seconds: float) -> ModelInferResponse:
        # Not through `grpc.aio`, whose channel works only in the event loop that it was made in.
        ended: Future[None] = Future()

        def settle(call: object) -> None:
            with suppress(InvalidStateError):  # It was cancelled.
                ended.set_result(None)

        call = self._triton.model_infer.future(request, seconds, self._metadata)
        call.add_done_callback(settle)
        try:
            await asyncio.wrap_future(ended)
            return call.result()
        finally:
            call.cancel()


def _named(failure: grpc.RpcError) -> InferenceServerException:
    return InferenceServerException(failure.details(), str(failure.code()))


def _offer(endpoint: Endpoint, timeout: float) -> str:
    # On another channel, since an answer on the first would make the model look restarting.
    other = Caller(endpoint, min(timeout, FIRST_CONTACT_SECONDS))
    with closing(other), suppress(SewerLensError):
        return f"; it serves {', '.join(other.ensembles()) or 'none'}"
    return ""
