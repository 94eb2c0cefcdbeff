"""The models that feed a report, asked together."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from sewerlens.client.client import Client
from sewerlens.core.detections import Detections
from sewerlens.core.errors import ServerError
from sewerlens.survey.records import CodeTable, ModelUsed
from sewerlens.survey.scan.frames import WEAK_SHARE, Detection, ScannedFrame

Job = TypeVar("Job", bound=tuple[ScannedFrame, bytes, *tuple[object, ...]])


class Detectors:
    """One client for each model. `models` and the user's `codes` are for the report."""

    def __init__(
        self, clients: Sequence[Client], min_score: float | None, codes: CodeTable | None = None
    ) -> None:
        self._clients = clients
        self.codes = codes or {}
        self.models = tuple(_describe(client, min_score) for client in clients)

    def fill(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """Add every model's detections to each (sample, JPEG, ...), many frames at once."""
        for client, model in zip(self._clients, self.models, strict=True):
            jobs = _ask(client, model, jobs)
        return iter(jobs)

    def detect(self, jpeg: bytes) -> list[Detection]:
        """Every model's detections in one frame."""
        return [
            seen
            for client, model in zip(self._clients, self.models, strict=True)
            for seen in _seen(client.detect(jpeg, WEAK_SHARE * model.min_score), model)
        ]


def _describe(client: Client, min_score: float | None) -> ModelUsed:
    manifest = client.manifest
    return ModelUsed(
        name=client.model_name,
        model_id=manifest.model_id,
        precision=manifest.precision,
        classes={one.label: one.code for one in manifest.classes},
        min_score=manifest.min_score if min_score is None else min_score,
        licence=manifest.provenance.licence,
    )


def _ask(client: Client, model: ModelUsed, jobs: Iterable[Job]) -> Iterator[Job]:
    for job, result in client.detect_each(jobs, lambda job: job[1], WEAK_SHARE * model.min_score):
        job[0].seen.extend(_seen(result.detections, model))
        yield job


def _seen(found: Detections, model: ModelUsed) -> list[Detection]:
    if found.model_id != model.model_id:
        raise ServerError(f"the server's model '{model.name}' was replaced meanwhile; run again")
    return [
        Detection(label, score, tuple(box), score >= model.min_score, found.model_id)
        for label, score, box in zip(
            found.labels, found.scores.tolist(), found.xyxy.tolist(), strict=True
        )
    ]
