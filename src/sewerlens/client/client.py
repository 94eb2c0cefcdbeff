"""Detects defects through a running Triton."""

import random
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
from tritonclient import grpc as triton

from sewerlens.client.payload import ImageSource, to_payload
from sewerlens.core.contract import (
    DEFAULT_MODEL_NAME,
    DEFAULT_PORT,
    MANIFEST_PARAMETER,
    check_min_score,
)
from sewerlens.core.detections import Detections
from sewerlens.core.errors import (
    ImageError,
    ServerError,
    SewerLensError,
    UnavailableError,
    UsageError,
)

if TYPE_CHECKING:
    from sewerlens.core.manifest import Manifest

Item = TypeVar("Item")

DEFAULT_TIMEOUT_SECONDS = 60.0

_IN_FLIGHT = 12
_OVERLOAD_TEXT = "timeout expired"
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 2.0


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
        server: HOST:PORT of Triton's gRPC service.
        model_name: The ensemble to call.
        timeout: Seconds allowed for each image, waits for an overloaded server included.
    """

    def __init__(
        self,
        server: str = f"localhost:{DEFAULT_PORT}",
        model_name: str = DEFAULT_MODEL_NAME,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
    ) -> None:
        if re.match(r"(https?|grpc)://", server) or not re.search(r":\d+$", server):
            raise UsageError(f"the server must be given as HOST:PORT, not '{server}'")
        self.server = server
        self.model_name = model_name
        self._timeout = timeout
        # gRPC obeys `http_proxy` even for this machine, which would send frames out of it.
        is_local = server.startswith(("localhost:", "127.", "[::1]:"))
        options = [
            ("grpc.max_send_message_length", -1),
            ("grpc.max_receive_message_length", -1),
            # By default a restarted server may go unnoticed for two minutes.
            ("grpc.max_reconnect_backoff_ms", 2000),
            ("grpc.enable_http_proxy", int(not is_local)),
        ]
        self._triton = triton.InferenceServerClient(server, channel_args=options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection."""
        self._triton.close()

    @cached_property
    def manifest(self) -> "Manifest":
        """The served model's classes, thresholds, accuracy and licence, as first asked for."""
        from sewerlens.core.manifest import Manifest  # pydantic would slow every start.

        try:
            answer = self._triton.get_model_config(self.model_name, client_timeout=self._timeout)
        except triton.InferenceServerException as failure:
            raise self._explain(failure) from failure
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
            UnavailableError: The server is unreachable, or stayed overloaded until the timeout.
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
        return _detections(self._infer(inputs))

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

    def _infer(self, inputs: list[triton.InferInput]) -> triton.InferResult:
        deadline = time.monotonic() + self._timeout
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                left = max(deadline - time.monotonic(), 1e-3)
                return self._triton.infer(self.model_name, inputs, client_timeout=left)
            except triton.InferenceServerException as failure:
                if _OVERLOAD_TEXT not in failure.message() or time.monotonic() + pause > deadline:
                    raise self._explain(failure) from failure
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _explain(self, failure: triton.InferenceServerException) -> SewerLensError:
        status, text = str(failure.status()).removeprefix("StatusCode."), failure.message()
        if status == "INVALID_ARGUMENT" and (cause := re.search(r"image \d+: (.*)", text)):
            return ImageError(cause[1])
        if "unknown model" in text:
            return ServerError(f"{self.server} has no model '{self.model_name}' ready")
        if status == "DEADLINE_EXCEEDED":
            return UnavailableError(f"{self.server} did not answer within {self._timeout:g} s")
        if status == "UNAVAILABLE":
            state = "is overloaded" if _OVERLOAD_TEXT in text else f"is unavailable: {text}"
            return UnavailableError(f"{self.server} {state}")
        return ServerError(f"{self.server} failed: {text}")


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
