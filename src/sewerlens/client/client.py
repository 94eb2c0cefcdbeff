"""Detects defects through a running Triton."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
from tritonclient import grpc as triton

from sewerlens.client.calls import Caller
from sewerlens.client.payload import ImageSource, to_payload
from sewerlens.core.access import Endpoint, Tls
from sewerlens.core.contract import (
    DEFAULT_MODEL_NAME,
    DEFAULT_PORT,
    MANIFEST_PARAMETER,
    check_min_score,
)
from sewerlens.core.detections import Detections
from sewerlens.core.errors import ImageError, ServerError, UsageError

if TYPE_CHECKING:
    from sewerlens.core.manifest import Manifest

Item = TypeVar("Item")

DEFAULT_TIMEOUT_SECONDS = 60.0

_IN_FLIGHT = 12


@dataclass(frozen=True)
class Result:
    """The outcome for one of `detect_many`'s images, which is kept as `source`."""

    source: ImageSource
    outcome: Detections | ImageError

    @property
    def error(self) -> ImageError | None:
        """Why the image was not inspected, if it was not."""
        return self.outcome if isinstance(self.outcome, ImageError) else None

    @property
    def detections(self) -> Detections:
        """What was found. Raises the error if there is one, so it cannot pass as sound pipe."""
        if isinstance(self.outcome, ImageError):
            raise self.outcome
        return self.outcome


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
        server: str = f"localhost:{DEFAULT_PORT}",
        model_name: str = DEFAULT_MODEL_NAME,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        *,
        key: str | None = None,
        tls: Tls | None = None,
    ) -> None:
        self.server = server
        self.model_name = model_name
        self._caller = Caller(Endpoint(server, key, tls), timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection."""
        self._caller.close()

    @cached_property
    def manifest(self) -> "Manifest":
        """The served model's classes, thresholds, accuracy and licence, as first asked for."""
        from sewerlens.core.manifest import Manifest  # pydantic would slow every start.

        answer = self._caller.call("get_model_config", self.model_name)
        if MANIFEST_PARAMETER not in answer.config.parameters:
            raise ServerError(f"'{self.model_name}' at {self.server} is not a SewerLens ensemble")
        text = answer.config.parameters[MANIFEST_PARAMETER].string_value
        # A newer server may say more than this client knows.
        return Manifest.model_validate_json(text, extra="ignore")

    def detect(self, image: ImageSource, min_score: float | None = None) -> Detections:
        """Find the defects in one image.

        Args:
            image: A path, an encoded image, or an array: BGR [H, W, 3] as OpenCV reads it, BGRA
                or grey, of 8 or 16 bits.
            min_score: The lowest score to report; by default the model's own.

        Raises:
            ImageError: The image is unreadable, damaged or past a limit.
            AccessError: The key or a certificate was refused.
            OverloadedError: The server stayed overloaded until the timeout.
            UnavailableError: The server stayed unreachable, broken or silent.
            ServerError: The server failed in another way.
        """
        tensors = {"image": ("BYTES", np.array([[to_payload(image)]], dtype=object))}
        if min_score is not None:
            check_min_score(min_score)
            tensors["min_score"] = ("FP32", np.array([[min_score]], np.float32))
        inputs = [
            triton.InferInput(name, [1, 1], kind).set_data_from_numpy(value)
            for name, (kind, value) in tensors.items()
        ]
        return _detections(self._caller.call("infer", self.model_name, inputs))

    def detect_many(
        self,
        images: Iterable[ImageSource],
        min_score: float | None = None,
        in_flight: int = _IN_FLIGHT,
    ) -> Iterator[Result]:
        """Like `detect`, for many images: results come in order, and a bad image fails alone.

        At most `in_flight` images are taken ahead of the results, so `images` may be endless.
        """
        if isinstance(images, str | bytes):
            raise UsageError("detect_many takes several images; use detect for one")
        return (
            result for _, result in self.detect_each(images, lambda one: one, min_score, in_flight)
        )

    def detect_each(
        self,
        items: Iterable[Item],
        image_of: Callable[[Item], ImageSource],
        min_score: float | None = None,
        in_flight: int = _IN_FLIGHT,
    ) -> Iterator[tuple[Item, Result]]:
        """`detect_many` for images that come with something else, such as a frame's time."""

        def attempt(item: Item, image: ImageSource) -> tuple[Item, Result]:
            try:
                return item, Result(image, self.detect(image, min_score))
            except ImageError as error:
                return item, Result(image, error)

        pending: deque[Future[tuple[Item, Result]]] = deque()
        pool = ThreadPoolExecutor(in_flight)
        try:
            for item in items:
                image = image_of(item)
                # Capture loops often refill one buffer, which would change a waiting frame.
                own = image.copy() if isinstance(image, np.ndarray | bytearray) else image
                pending.append(pool.submit(attempt, item, own))
                if len(pending) >= in_flight:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _detections(answer: triton.InferResult) -> Detections:
    count = answer.as_numpy("count").item()
    boxes, scores, class_ids, labels, codes = (
        answer.as_numpy(name)[0, :count].copy()
        for name in ("boxes", "scores", "class_ids", "labels", "codes")
    )
    width, height = answer.as_numpy("image_size")[0].tolist()
    return Detections(
        xyxy=boxes,
        scores=scores,
        class_ids=class_ids,
        labels=tuple(label.decode() for label in labels),
        codes=tuple(code.decode() for code in codes),
        image_size=(width, height),
        model_id=answer.as_numpy("model_id").item().decode(),
    )
