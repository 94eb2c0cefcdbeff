"""`sewerlens.evaluate`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Self

from sewerlens.client.client import Client
from sewerlens.core.contract import EVALUATION_MIN_SCORE, check_min_score
from sewerlens.core.errors import UsageError
from sewerlens.core.files import AnyPath, staged
from sewerlens.core.manifest import Precision
from sewerlens.datasets.dataset import UNSPLIT, Frame
from sewerlens.datasets.read import read_dataset
from sewerlens.detection import evaluate as served
from sewerlens.detection.connect import connect
from sewerlens.metrics.evaluation import Evaluation
from sewerlens.metrics.flagging import Flagged


@dataclass(frozen=True, repr=False)
class EvaluationResult:
    """A served model's figures. `name` tells it from others that it is compared with."""

    model_id: str
    precision: Precision
    evaluation: Evaluation
    name: str | None = None

    def __repr__(self) -> str:
        return (
            f"EvaluationResult(model_id={self.model_id!r}, frames={len(self.evaluation.outcomes)}, "
            f"map50={self.map50}, map50_95={self.map50_95})"
        )

    @property
    def map50(self) -> float | None:
        """The mean AP at an IoU of 0.5; None if the model knows none of the labelled classes."""
        return self.evaluation.accuracy.map50 if self.evaluation.accuracy else None

    @property
    def map50_95(self) -> float | None:
        """The mean AP over IoUs from 0.5 to 0.95."""
        return self.evaluation.accuracy.map50_95 if self.evaluation.accuracy else None

    @property
    def flagged(self) -> Flagged:
        """How many defective and sound frames there are, and how many of each were flagged."""
        return self.evaluation.top_scores.at(self.evaluation.threshold)

    def to_records(self) -> list[dict[str, Any]]:
        """A flat dict for each class that has an AP, as `pandas.DataFrame` takes them."""
        return [{"label": label} | row for label, row in self.to_dict()["classes"].items()]

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        model = {"model_id": self.model_id, "precision": self.precision}
        return model | ({"model": self.name} if self.name else {}) | self.evaluation.to_dict()

    def save(self, out: AnyPath, worst: int = 24) -> None:
        """Write the figures, their plots, and that many `worst` misses and false alarms."""
        from sewerlens.detection.mistakes import write_mistakes
        from sewerlens.metrics.figures import write_figures

        curves = {
            name: {key: row.astype(float).round(4).tolist() for key, row in vars(curve).items()}
            for name, curve in self.evaluation.curves.items()
        }
        with staged(Path(out, "evaluation.json")) as draft:
            draft.write_text(json.dumps(self.to_dict() | {"curves": curves}) + "\n")
        write_figures(self.evaluation, Path(out))
        write_mistakes(self.evaluation, Path(out), worst)


@dataclass(frozen=True)
class Trial:
    """Labelled frames, and the scores to judge by, for one model or several in turn."""

    frames: Sequence[Frame]
    classes: Sequence[str]
    min_score: float
    threshold: float | None

    @classmethod
    def read(
        cls,
        location: AnyPath,
        split: str | None,
        include: str,
        min_score: float,
        threshold: float | None,
        on_message: Callable[[str], None],
    ) -> Self:
        """From `evaluate`'s arguments, so that a wrong one is refused before a server starts."""
        check_min_score(min_score)
        check_min_score(threshold or 0, "threshold")
        dataset = read_dataset(Path(location), [split or "val"])
        if not split:
            split = UNSPLIT if list(dataset.splits) == [UNSPLIT] else "val"
        for note in dataset.notes:
            on_message(note)
        frames = [frame for frame in dataset.split(split) if fnmatch(frame.path.name, include)]
        if not frames:
            raise UsageError(f"no '{split}' frame's name matches '{include}'")
        return cls(frames, dataset.classes, min_score, threshold)

    def run(
        self, client: Client, on_frame: Callable[[], None] = lambda: None, name: str | None = None
    ) -> EvaluationResult:
        """Send the frames to the client's model."""
        manifest = client.refresh_manifest()
        evaluation = served.evaluate(
            client, self.frames, self.classes, self.min_score, on_frame, self.threshold
        )
        return EvaluationResult(manifest.model_id, manifest.precision, evaluation, name)


def evaluate(
    dataset: AnyPath,
    model: AnyPath | Client = "starter",
    *,
    split: str | None = None,
    include: str = "*",
    min_score: float = EVALUATION_MIN_SCORE,
    threshold: float | None = None,
    precision: Precision | None = None,
    on_message: Callable[[str], None] = print,
) -> EvaluationResult:
    """Measure AP, and the defective and sound frames flagged, through Triton.

    Args:
        dataset: A YOLO, VOC or COCO dataset's folder or file.
        model: A bundle, for which an embedded Triton is started; or a running server's `Client`.
        split: `train`, `val` or `test`; by default `val`, or all frames if there are no splits.
        include: Only files whose names match, such as `0*.jpg`.
        min_score: The lowest score that AP counts.
        threshold: The score that flags a frame; by default the model's own.
        precision: For a bundle; by default its own.
        on_message: Called with each line that a person should read.
    """
    if isinstance(model, Client) and precision:
        raise UsageError("a running server has its own precision")
    trial = Trial.read(dataset, split, include, min_score, threshold, on_message)
    if isinstance(model, Client):
        result = trial.run(model)
    else:
        with connect(model=model, precision=precision) as client:
            result = trial.run(client)
    announce_unknown(result, on_message)
    return result


def announce_unknown(result: EvaluationResult, on_message: Callable[[str], None]) -> None:
    """Name the dataset's classes that the means leave out."""
    if unknown := ", ".join(result.evaluation.unknown):
        on_message(f"No AP, since {result.name or 'the model'} has no such class: {unknown}")
