"""Calls Triton with a deadline, tries again when that can help, and names what went wrong."""

import random
import re
import threading
import time
from contextlib import closing, suppress
from typing import Any

from tritonclient import grpc as triton

from sewerlens.client.channel import key_headers, open_channel
from sewerlens.core.access import Endpoint
from sewerlens.core.contract import MANIFEST_PARAMETER, OVERLOADED
from sewerlens.core.errors import (
    AccessError,
    ImageError,
    OverloadedError,
    ServerError,
    SewerLensError,
    UnavailableError,
    UsageError,
)

_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 1.0
# An address that has never answered is more often mistyped than restarting.
_FIRST_CONTACT_SECONDS = 5.0
# A replica that has gone silent is left in time to ask another.
_SILENCE_SECONDS = 30.0

# Triton says UNAVAILABLE for all of these; only the text differs.
_OVERLOAD = re.compile(f"{OVERLOADED}|timeout expired|Exceeds maximum queue size")
_WRONG_KEY = "protocol is restricted"
_WRONG_CERTIFICATE = re.compile(
    "CERTIFICATE_VERIFY_FAILED|ALERT_(UNKNOWN_CA|\\w*CERTIFICATE)|WRONG_VERSION_NUMBER"
    "|Hostname Verification|Peer name .* is not in peer certificate"
)
_DEAD_STAGE = re.compile("Stub process .*is not healthy")


class Caller:
    """One channel, shared by threads."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        if not 0 < timeout < 1e9:
            raise UsageError(f"the timeout must be a number of seconds above 0, not {timeout:g}")
        self._endpoint = endpoint
        self._timeout = timeout
        self._headers = key_headers(endpoint.key)
        self._triton = open_channel(endpoint.address, endpoint.tls)
        self._has_answered = False
        self._closed = threading.Event()

    def close(self) -> None:
        """Close the channel, and end the calls that wait to try again."""
        self._closed.set()
        self._triton.close()

    def call(self, method: str, model_name: str, *arguments: object, **options: object) -> Any:
        """The answer of one of `tritonclient`'s methods, within the timeout."""
        start = time.monotonic()
        pause = _FIRST_PAUSE_SECONDS
        error: SewerLensError | None = None
        while not self._closed.is_set():
            left = max(start + self._timeout - time.monotonic(), 1e-3)
            try:
                answer = getattr(self._triton, method)(
                    model_name,
                    *arguments,
                    **options,
                    headers=self._headers,
                    client_timeout=min(left, max(_SILENCE_SECONDS, self._timeout / 2)),
                )
            except triton.InferenceServerException as failure:
                status = str(failure.status()).removeprefix("StatusCode.")
                # A last, hurried attempt must not hide why the others failed.
                is_hurried = status == "DEADLINE_EXCEEDED" and left < _LONGEST_PAUSE_SECONDS
                # Nor must a name's unused address, like localhost's IPv6 one, hide another's.
                is_absent = not self._has_answered and "Connection refused" in failure.message()
                if not (error and (is_hurried or is_absent)):
                    error = self._explain(status, failure.message(), model_name)
                patience = self._timeout
                if not self._has_answered and status != "DEADLINE_EXCEEDED":
                    patience = min(patience, _FIRST_CONTACT_SECONDS)
                out_of_time = time.monotonic() + pause > start + patience
                if out_of_time or not isinstance(error, UnavailableError):
                    raise error from failure
            else:
                self._has_answered = True
                return answer
            self._closed.wait(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        raise UsageError("the client is closed")

    def ensembles(self) -> list[str]:
        """The names of the SewerLens models that are served."""
        # The repository's index would be the natural list, but it is part of the closed APIs.
        models = self.call("get_inference_statistics", "").model_stats
        return [
            name
            for name in sorted({model.name for model in models})
            if MANIFEST_PARAMETER in self.call("get_model_config", name).config.parameters
        ]

    def _explain(self, status: str, text: str, model_name: str) -> SewerLensError:
        server = self._endpoint
        self._has_answered |= "in ensemble" in text or bool(_OVERLOAD.search(text))
        if status == "INVALID_ARGUMENT" and (cause := re.search(r"image \d+: (.*)", text)):
            return ImageError(cause[1])
        if _WRONG_KEY in text or status in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
            fault = "refused the access key" if self._headers else "wants an access key"
            return AccessError(f"{server} {fault}")
        if cause := _WRONG_CERTIFICATE.search(text):
            return AccessError(f"TLS with {server} failed: {cause[0]}")
        if _OVERLOAD.search(text):
            return OverloadedError(f"{server} is overloaded")
        if _DEAD_STAGE.search(text):
            return UnavailableError(f"{server} has a dead stage")
        if "unknown model" in text or status == "NOT_FOUND":
            absent = f"{server} has no model '{model_name}' ready"
            # A server that is stopping has already dropped its models.
            if self._has_answered:
                return UnavailableError(absent)
            return ServerError(absent + (self._offer() if model_name else ""))
        if status == "DEADLINE_EXCEEDED":
            return UnavailableError(f"{server} did not answer within {self._timeout:g} s")
        if status in ("UNAVAILABLE", "CANCELLED"):
            return UnavailableError(f"{server} is unavailable: {text}{self._hint(text)}")
        return ServerError(f"{server} failed: {text}")

    def _offer(self) -> str:
        # On another channel, since an answer on this one would make the model look restarting.
        other = Caller(self._endpoint, min(self._timeout, _FIRST_CONTACT_SECONDS))
        with closing(other), suppress(SewerLensError):
            return f"; it serves {', '.join(other.ensembles()) or 'none'}"
        return ""

    def _hint(self, text: str) -> str:
        """A server that wants more than it was given just hangs up."""
        if self._has_answered or not re.search("Socket closed|reset by peer|Broken pipe", text):
            return ""
        wanted = "another client certificate" if self._endpoint.tls else "TLS"
        return f" (it may want {wanted})"
