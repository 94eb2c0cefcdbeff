"""Detects defects through a running Triton."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from tritonclient import grpc as triton

from sewerlens.client.calls import Caller
from sewerlens.client.payload import ImageSource, to_payload
from sewerlens.core.access import Endpoint, Tls
from sewerlens.core.contract import (
    DEFAULT_MODEL_NAME,
    DEFAULT_PORT,
    FEATURES,
    MANIFEST_PARAMETER,
    MAX_BATCH,
    check_min_score,
)
from sewerlens.core.detections import Detections
from sewerlens.core.errors import ImageError, ServerError, UsageError
from sewerlens.core.pipeline import in_groups

if TYPE_CHECKING:
    from sewerlens.core.manifest import Manifest

Item = TypeVar("Item")

DEFAULT_TIMEOUT_SECONDS = 60.0

PER_REQUEST = 4
# Each of two cores works on one request, and has the next ready.
IN_FLIGHT = 4 * PER_REQUEST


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
        """The served model's classes, thresholds, accuracy and licence, as last asked for."""
        from sewerlens.core.manifest import Manifest  # pydantic would slow every start.

        answer = self._caller.call("get_model_config", self.model_name)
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
            image: A path, an encoded image, or an array: BGR [H, W, 3] as OpenCV reads it, BGRA
                or grey, of 8 or 16 bits.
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
        if isinstance(images, str | bytes):
            raise UsageError("detect_many takes several images; use detect for one")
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

        def taken(item: Item) -> tuple[Item, ImageSource]:
            image = image_of(item)
            # Capture loops often refill one buffer, which would change a waiting frame.
            return item, image.copy() if isinstance(image, np.ndarray | bytearray) else image

        def answer(group: list[tuple[Item, ImageSource]]) -> list[tuple[Item, Result]]:
            outcomes = self._outcomes([image for _, image in group], min_score, features)
            pairs = zip(group, outcomes, strict=True)
            return [(item, Result(image, outcome)) for (item, image), outcome in pairs]

        return in_groups(answer, map(taken, items), in_flight, per_request)

    def _outcomes(
        self, images: list[ImageSource], min_score: float | None, features: bool
    ) -> list[Detections | ImageError]:
        try:
            return [*self._infer([to_payload(image) for image in images], min_score, features)]
        except ImageError as error:
            if len(images) == 1:
                return [error]
        # A bad image fails its whole request.
        return [self._outcomes([image], min_score, features)[0] for image in images]

    def _infer(
        self, payloads: list[bytes], min_score: float | None, features: bool
    ) -> list[Detections]:
        shape = [len(payloads), 1]
        tensors = {"image": ("BYTES", np.array(payloads, dtype=object).reshape(shape))}
        if min_score is not None:
            check_min_score(min_score)
            tensors["min_score"] = ("FP32", np.full(shape, min_score, np.float32))
        inputs = [
            triton.InferInput(name, shape, kind).set_data_from_numpy(value)
            for name, (kind, value) in tensors.items()
        ]
        parameters = {FEATURES: True} if features else None
        return _detections(
            self._caller.call("infer", self.model_name, inputs, parameters=parameters)
        )


def _detections(answer: triton.InferResult) -> list[Detections]:
    counts, model_ids = (answer.as_numpy(name)[:, 0] for name in ("count", "model_id"))
    boxes, scores, class_ids, labels, codes, sizes = map(
        answer.as_numpy, ("boxes", "scores", "class_ids", "labels", "codes", "image_size")
    )
    # A server of release 0.3 has neither of these.
    kinds, grids = answer.as_numpy("kinds"), answer.as_numpy(FEATURES)
    return [
        Detections(
            xyxy=boxes[at, :count].copy(),
            scores=scores[at, :count].copy(),
            class_ids=class_ids[at, :count].copy(),
            labels=tuple(label.decode() for label in labels[at, :count]),
            codes=tuple(code.decode() for code in codes[at, :count]),
            image_size=tuple(sizes[at].tolist()),
            model_id=model_ids[at].decode(),
            kinds=() if kinds is None else tuple(kind.decode() for kind in kinds[at, :count]),
            features=None if grids is None else _on_the_image(grids[at]),
        )
        for at, count in enumerate(counts)
    ]


def _on_the_image(grid: NDArray[np.int8]) -> NDArray[np.int8] | None:
    """Without the rows and columns of zeros that lie on the canvas's padding."""
    if grid.size == 1:
        return None
    rows, columns = grid.any(axis=2).nonzero()
    return grid[: rows.max() + 1, : columns.max() + 1].copy() if rows.size else None
