"""Detects defects through a running Triton."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

from sewerlens.client.calls import Caller
from sewerlens.client.messages import infer_request, read_detections
from sewerlens.client.payload import Taken, check_several, take, to_payload
from sewerlens.client.result import Result
from sewerlens.core.access import Endpoint, Tls
from sewerlens.core.contract import (
    DEFAULT_MODEL_NAME,
    DEFAULT_PORT,
    MANIFEST_PARAMETER,
    MAX_BATCH,
)
from sewerlens.core.detections import Detections
from sewerlens.core.errors import ImageError, ServerError, UsageError
from sewerlens.core.images import ImageSource
from sewerlens.core.pipeline import in_groups

if TYPE_CHECKING:
    from sewerlens.core.manifest import Manifest

Item = TypeVar("Item")

DEFAULT_SERVER = f"localhost:{DEFAULT_PORT}"
DEFAULT_TIMEOUT_SECONDS = 60.0

PER_REQUEST = 4
# Each of two cores works on one request, and has the next ready.
IN_FLIGHT = 4 * PER_REQUEST


class Client:
    """A connection to a SewerLens ensemble. Threads may share it.

    Args:
        server: Triton's gRPC HOST:PORT. Requests are spread over all of HOST's addresses.
        model_name: The ensemble to call.
        timeout: Seconds allowed for each image, waits for a busy or restarting server included.
        key: The server's access key.
        tls: Encrypts the connection, and may hold a client certificate.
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
        self.caller = Caller(Endpoint(server, key, tls), timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection."""
        self.caller.close()

    @cached_property
    def manifest(self) -> "Manifest":
        """The served model's classes, thresholds, accuracy and licence, as last asked for."""
        from sewerlens.core.manifest import Manifest  # pydantic would slow every start.

        answer = self.caller.call("get_model_config", self.model_name)
        if MANIFEST_PARAMETER not in answer.config.parameters:
            raise ServerError(f"'{self.model_name}' at {self.server} is not a SewerLens ensemble")
        text = answer.config.parameters[MANIFEST_PARAMETER].string_value
        # A newer server may say more than this client knows.
        return Manifest.model_validate_json(text, extra="ignore")

    def refresh_manifest(self) -> "Manifest":
        """Ask for the `manifest` again, since the server may have been given another model."""
        self.__dict__.pop("manifest", None)
        return self.manifest

    def detect(
        self, image: ImageSource, min_score: float | None = None, *, features: bool = False
    ) -> Detections:
        """Find the defects and features in one image.

        Args:
            image: A path, an encoded image, a PIL image, or an array: BGR [H, W, 3] as OpenCV
                reads it, BGRA or grey, of 8 or 16 bits.
            min_score: The lowest score to report; by default the model's own.
            features: Whether to ask for the trunk's features too. They stay None if the server or
                its model has none.

        Raises:
            ImageError: The image is unreadable, damaged or past a limit.
            AccessError: The key or a certificate was refused.
            OverloadedError: The server stayed overloaded until the timeout.
            UnavailableError: The server stayed unreachable, broken or silent.
            ServerError: The server failed in another way.
        """
        return self._infer([to_payload(image)], min_score, features)[0]

    def detect_many(
        self,
        images: Iterable[ImageSource],
        min_score: float | None = None,
        in_flight: int = IN_FLIGHT,
        per_request: int = PER_REQUEST,
        *,
        features: bool = False,
    ) -> Iterator[Result]:
        """Like `detect`, for many images: results come in order, and a bad image fails alone.

        At most `in_flight` images are taken ahead of the results, so `images` may be endless. In a
        long run they travel up to `per_request` together, which is less work for both ends.
        """
        check_several(images)
        pairs = self.detect_each(
            images, lambda image: image, min_score, in_flight, per_request, features=features
        )
        return (result for _, result in pairs)

    def detect_each(
        self,
        items: Iterable[Item],
        image_of: Callable[[Item], ImageSource],
        min_score: float | None = None,
        in_flight: int = IN_FLIGHT,
        per_request: int = PER_REQUEST,
        *,
        features: bool = False,
    ) -> Iterator[tuple[Item, Result]]:
        """`detect_many` for images that come with something else, such as a frame's time."""
        if not 1 <= per_request <= MAX_BATCH:
            raise UsageError(f"per_request must be from 1 to {MAX_BATCH}, not {per_request}")

        def answer(group: list[tuple[Item, Taken]]) -> list[tuple[Item, Result]]:
            outcomes = self._outcomes([image for _, image in group], min_score, features)
            pairs = zip(group, outcomes, strict=True)
            return [(item, Result(image.source, outcome)) for (item, image), outcome in pairs]

        taken = ((item, take(image_of(item))) for item in items)
        return in_groups(answer, taken, in_flight, per_request)

    def _outcomes(
        self, images: list[Taken], min_score: float | None, features: bool
    ) -> list[Detections | ImageError]:
        try:
            return [*self._infer([image.payload() for image in images], min_score, features)]
        except ImageError as error:
            if len(images) == 1:
                return [error]
        # A bad image fails its whole request.
        return [self._outcomes([image], min_score, features)[0] for image in images]

    def _infer(
        self, payloads: list[bytes], min_score: float | None, features: bool
    ) -> list[Detections]:
        request = infer_request(self.model_name, payloads, min_score, features)
        return read_detections(self.caller.infer(request))
