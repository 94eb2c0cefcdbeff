"""Names what went wrong with a call, and decides whether and when to try again."""

import random
import re
import time
from collections.abc import Callable

from tritonclient.utils import InferenceServerException

from sewerlens.core.access import Endpoint
from sewerlens.core.contract import OVERLOADED
from sewerlens.core.errors import (
    AccessError,
    ImageError,
    OverloadedError,
    ServerError,
    SewerLensError,
    UnavailableError,
)

_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 1.0
# An address that has never answered is more often mistyped than restarting.
FIRST_CONTACT_SECONDS = 5.0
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


class Contact:
    """What a channel knows of its server. The same failure means less once that has answered.

    Args:
        endpoint: The server.
        timeout: Seconds for all the attempts of a call.
        offer: Gives the words that list the served models, to follow a name that is unknown.
    """

    def __init__(self, endpoint: Endpoint, timeout: float, offer: Callable[[], str]) -> None:
        self._endpoint = endpoint
        self._offer = offer
        self.timeout = timeout
        self.has_answered = False

    def explain(self, status: str, text: str, model_name: str) -> SewerLensError:
        """The error for a gRPC status and its text."""
        server = self._endpoint
        self.has_answered |= "in ensemble" in text or bool(_OVERLOAD.search(text))
        if status == "INVALID_ARGUMENT" and (cause := re.search(r"image \d+: (.*)", text)):
            return ImageError(cause[1])
        if _WRONG_KEY in text or status in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
            fault = "refused the access key" if server.key else "wants an access key"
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
            if self.has_answered:
                return UnavailableError(absent)
            return ServerError(absent + (self._offer() if model_name else ""))
        if status == "DEADLINE_EXCEEDED":
            return UnavailableError(f"{server} did not answer within {self.timeout:g} s")
        if status in ("UNAVAILABLE", "CANCELLED"):
            return UnavailableError(f"{server} is unavailable: {text}{self._hint(text)}")
        return ServerError(f"{server} failed: {text}")

    def _hint(self, text: str) -> str:
        """A server that wants more than it was given just hangs up."""
        if self.has_answered or not re.search("Socket closed|reset by peer|Broken pipe", text):
            return ""
        wanted = "another client certificate" if self._endpoint.tls else "TLS"
        return f" (it may want {wanted})"


class Attempts:
    """The attempts of one call, which share its timeout."""

    def __init__(self, contact: Contact, model_name: str) -> None:
        self._contact = contact
        self._model_name = model_name
        self._start = time.monotonic()
        self._left = contact.timeout
        self._pause = _FIRST_PAUSE_SECONDS
        self._error: SewerLensError | None = None

    def begin(self) -> float:
        """The seconds that the next attempt may take."""
        timeout = self._contact.timeout
        self._left = max(self._start + timeout - time.monotonic(), 1e-3)
        return min(self._left, max(_SILENCE_SECONDS, timeout / 2))

    def pause_after(self, failure: InferenceServerException) -> float:
        """The seconds to wait before the next attempt. Raises if there is to be none."""
        contact, pause = self._contact, self._pause
        status = str(failure.status()).removeprefix("StatusCode.")
        # A last, hurried attempt must not hide why the others failed.
        is_hurried = status == "DEADLINE_EXCEEDED" and self._left < _LONGEST_PAUSE_SECONDS
        # Nor must a name's unused address, like localhost's IPv6 one, hide another's.
        is_absent = not contact.has_answered and "Connection refused" in failure.message()
        if not (self._error and (is_hurried or is_absent)):
            self._error = contact.explain(status, failure.message(), self._model_name)
        patience = contact.timeout
        if not contact.has_answered and status != "DEADLINE_EXCEEDED":
            patience = min(patience, FIRST_CONTACT_SECONDS)
        out_of_time = time.monotonic() + pause > self._start + patience
        if out_of_time or not isinstance(self._error, UnavailableError):
            raise self._error from failure
        self._pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        return pause * random.uniform(0.5, 1)
