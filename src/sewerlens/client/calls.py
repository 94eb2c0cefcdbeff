"""Calls Triton with a deadline, and again while that can help."""

import asyncio
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import closing, suppress
from functools import partial
from typing import Any

from tritonclient import grpc as triton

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
        self._triton = open_channel(endpoint.address, endpoint.tls)
        self._closed = threading.Event()
        self._sending = threading.Lock()

    def close(self) -> None:
        """Close the channel, and end the calls that wait to try again."""
        self._closed.set()
        self._triton.close()

    def call(self, method: str, model_name: str, *arguments: object, **options: object) -> Any:
        """The answer of one of `tritonclient`'s methods, within the timeout."""
        attempts = Attempts(self._contact, model_name)
        while not self._closed.is_set():
            try:
                answer = getattr(self._triton, method)(
                    model_name,
                    *arguments,
                    **options,
                    headers=self._headers,
                    client_timeout=attempts.begin(),
                )
            except triton.InferenceServerException as failure:
                self._closed.wait(attempts.pause_after(failure))
            else:
                self._contact.has_answered = True
                return answer
        raise UsageError(_CLOSED)

    async def infer_async(self, model_name: str, **options: object) -> triton.InferResult:
        """`call("infer", ...)` that holds no thread while it waits, and can be cancelled."""
        attempts = Attempts(self._contact, model_name)
        while not self._closed.is_set():
            try:
                answer = await self._send(model_name, **options, client_timeout=attempts.begin())
            except triton.InferenceServerException as failure:
                # On a thread, since explaining an unknown name asks the server for its models.
                await asyncio.sleep(await asyncio.to_thread(attempts.pause_after, failure))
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

    async def _send(self, model_name: str, **options: object) -> triton.InferResult:
        # Not through `grpc.aio`, whose channel works only in the event loop that it was made in.
        answer: Future[triton.InferResult] = Future()

        def settle(result: triton.InferResult, error: Exception | None) -> None:
            with suppress(InvalidStateError):  # It was cancelled.
                answer.set_exception(error) if error else answer.set_result(result)

        with self._sending:  # `async_infer` keeps the call in an attribute while it works.
            call = self._triton.async_infer(
                model_name, **options, callback=settle, headers=self._headers
            )
        try:
            return await asyncio.wrap_future(answer)
        finally:
            call.cancel()


def _offer(endpoint: Endpoint, timeout: float) -> str:
    # On another channel, since an answer on the first would make the model look restarting.
    other = Caller(endpoint, min(timeout, FIRST_CONTACT_SECONDS))
    with closing(other), suppress(SewerLensError):
        return f"; it serves {', '.join(other.ensembles()) or 'none'}"
    return ""
