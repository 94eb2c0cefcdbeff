"""The models that feed a report, asked together."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from sewerlens.client.client import Client
from sewerlens.core.decoding import Size
from sewerlens.core.detections import Detections
from sewerlens.core.errors import ModelReplacedError
from sewerlens.survey.records import ModelUsed
from sewerlens.survey.scan.frames import WEAK_SHARE, Detection, ScannedFrame

# A JPEG of about the canvas's own size has lost detail and colour, and weak defects go with them.
_COPY_MARGIN = 1.5

Job = TypeVar("Job", bound=tuple[ScannedFrame, bytes, *tuple[object, ...]])


class Detectors:
    """One client for each of `models`, as the server has them at this moment.

    Args:
        clients: Their answers raise `ModelReplacedError` once another model gives them.
        min_score: The threshold; by default each model's own.
        lowest_score: The lowest score to ask for; by default the lowest that is weak.
    """

    def __init__(
        self,
        clients: Sequence[Client],
        min_score: float | None = None,
        lowest_score: float | None = None,
    ) -> None:
        self._clients = clients
        self._lowest_score = lowest_score
        self._manifests = [client.refresh_manifest() for client in clients]
        self.models = tuple(
            ModelUsed.of(client.model_name, manifest).at(min_score)
            for client, manifest in zip(clients, self._manifests, strict=True)
        )

    def is_enough(self, size: Size) -> bool:
        """Whether a copy of that size holds all the detail that the models would take in."""
        sides = [side / _COPY_MARGIN for side in size]
        return all(
            (any if model.resize == "letterbox" else all)(map(operator.ge, sides, model.canvas))
            for model in self._manifests
        )

    def fill(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """Add the models' answers to the frame of each (frame, JPEG, ...), many at once."""
        for client, model in zip(self._clients, self.models, strict=True):
            jobs = self._ask(client, model, jobs)
        return iter(jobs)

    def inspect(self, frame: ScannedFrame, jpeg: bytes) -> None:
        """`fill` for one frame."""
        for client, model in zip(self._clients, self.models, strict=True):
            found = client.detect(jpeg, self._lowest(model), features=model is self.models[0])
            _record(frame, found, model)

    def _ask(self, client: Client, model: ModelUsed, jobs: Iterable[Job]) -> Iterator[Job]:
        for job, result in client.detect_each(
            jobs, lambda job: job[1], self._lowest(model), features=model is self.models[0]
        ):
            _record(job[0], result.detections, model)
            yield job

    def _lowest(self, model: ModelUsed) -> float:
        return WEAK_SHARE * model.min_score if self._lowest_score is None else self._lowest_score


def _record(frame: ScannedFrame, found: Detections, model: ModelUsed) -> None:
    if found.model_id != model.model_id:
        raise ModelReplacedError(f"the server's model '{model.name}' was replaced meanwhile")
    scale = np.divide(frame.size * 2, found.image_size * 2)  # It may have seen a small copy.
    # Rounded, since digits that mean nothing would be most of the stored scan.
    scores, boxes = found.scores.astype(float).round(4), (found.xyxy * scale).round(2)
    if found.features is not None:
        frame.features = found.features
    frame.seen += [
        Detection(label, score, tuple(box), model_id=found.model_id).against(model.min_score)
        for label, score, box in zip(found.labels, scores.tolist(), boxes.tolist(), strict=True)
    ]
