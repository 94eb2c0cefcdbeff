"""Applies an inspector's saved review to a report."""

import hashlib
import itertools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from sewerlens.core.errors import ReportError
from sewerlens.core.files import staged
from sewerlens.core.manifest import Record
from sewerlens.core.versioned import read_versioned
from sewerlens.survey.records import (
    OBSERVATIONS,
    Editable,
    Key,
    Observation,
    Survey,
    Verdict,
    codes_of,
)
from sewerlens.survey.report.folder import REVIEWS, write_report
from sewerlens.survey.report.index import INDEX_STATE, write_index
from sewerlens.survey.review.dataset import DEFAULT_DATASET, write_dataset

REVIEW_FORMAT_VERSION = 1

_EDITABLE = set(Editable.model_fields)


class Decision(Editable):
    """An observation as the inspector left it. `frame` and `start_time` place an added one."""

    id: Key
    review: Annotated[Verdict, BeforeValidator(lambda typed: str(typed).strip().lower())]
    frame: Key | None = None
    start_time: float | None = None


class Review(Record):
    """A review file. `folder` is where the report was opened; `complete` is by picture."""

    format_version: int = REVIEW_FORMAT_VERSION
    report_id: Key
    source: str = ""
    folder: str = ""
    observations: tuple[Decision, ...] = ()
    complete: dict[Key, bool] = Field(default_factory=dict)


@dataclass(frozen=True)
class Applied:
    """The report's folder and new contents, and the dataset that its complete frames went to."""

    folder: Path
    survey: Survey
    dataset: Path
    frames: int


def review(
    file: str | os.PathLike[str],
    report: str | os.PathLike[str] | None = None,
    dataset: str | os.PathLike[str] | None = None,
) -> Applied:
    """Rewrite the report, its tables and its index, and add the confirmed frames to a dataset.

    Args:
        file: What the report's "Save review" gave.
        report: The report's folder, or one above it; needed only if it cannot be found.
        dataset: A YOLO dataset to make or extend; by default one beside the reports.
    """
    decided = read_versioned(Review, Path(file), ReportError)
    folder = _find_report(decided, Path(file), Path(report) if report else None)
    text = decided.model_dump_json(indent=2)
    key = hashlib.sha256(text.encode()).hexdigest()[:16]
    survey = _apply(decided, key, Survey.load(folder), Path(file))

    above = folder.resolve().parent
    is_indexed = (above / INDEX_STATE).exists()
    target = Path(dataset) if dataset else (above if is_indexed else folder) / DEFAULT_DATASET
    frames = write_dataset(survey, folder, target)
    with staged(folder / REVIEWS / f"{key}.review.json") as draft:
        draft.write_text(text, encoding="utf-8")
    survey = write_report(survey, folder)
    if is_indexed:
        write_index(above, {})
    return Applied(folder, survey, target, frames)


def _find_report(decided: Review, file: Path, given: Path | None) -> Path:
    roots = (
        [given.parent if given.is_file() else given]
        if given
        else [file.parent, Path(decided.folder), Path()]
    )
    for depth, root in itertools.product(range(4), roots):
        for path in sorted(root.glob("*/" * depth + OBSERVATIONS)):
            if f'"{decided.report_id}"'.encode() in path.read_bytes():
                return path.parent
    raise ReportError(
        f"{file}: cannot find the report of {decided.source} that this review was made in; "
        "give its folder with --report"
    )


def _apply(decided: Review, key: str, survey: Survey, file: Path) -> Survey:
    """Whatever the review does not mention stays as it is, so reviews can be made in turns."""
    observations = {one.id: one for one in survey.observations}
    for decision in decided.observations:
        earlier = observations.get(decision.id) or _new(decision, survey)
        _check(decision, earlier, survey, file)
        changes = {name: getattr(decision, name) for name in _EDITABLE & decision.model_fields_set}
        if earlier.score is not None and any(
            getattr(earlier, name) != new for name, new in changes.items()
        ):
            changes["detected"] = earlier.detected or Editable(
                **earlier.model_dump(include=_EDITABLE)
            )
        changes |= {
            "review": decision.review,
            **codes_of(decision.label, survey.models, survey.codes),
            "number": earlier.number or len(observations) + 1,
        }
        observations[decision.id] = earlier.model_copy(update=changes)
    if unknown := decided.complete.keys() - survey.pictures.keys():
        raise ReportError(f"{file}: the report has no picture {min(unknown)}")
    pictures = {
        name: picture.model_copy(update={"complete": decided.complete.get(name, picture.complete)})
        for name, picture in survey.pictures.items()
    }
    update = {"observations": tuple(observations.values()), "pictures": pictures}
    return survey.model_copy(
        update=update | {"reviews": tuple(dict.fromkeys((*survey.reviews, key)))}
    )


def _new(decision: Decision, survey: Survey) -> Observation:
    time, unit = decision.start_time, survey.coverage.unit
    return Observation(
        id=decision.id,
        label=decision.label,
        frame=decision.frame,
        start_time=time,
        end_time=time,
        unit=unit,
    )


def _check(decision: Decision, earlier: Observation, survey: Survey, file: Path) -> None:
    place = f"{file}: observation {decision.id}"
    if (
        earlier.review is None
        and earlier.score is None
        and decision.review not in ("added", "rejected")
    ):
        raise ReportError(f"{place} is not in the report")
    if (earlier.frame or decision.box) and earlier.frame not in survey.pictures:
        raise ReportError(f"{place} names no picture of the report")
    if decision.box and earlier.frame:
        (x1, y1, x2, y2), (width, height) = decision.box, survey.pictures[earlier.frame].size
        if not (0 <= x1 < x2 <= width and 0 <= y1 < y2 <= height):
            raise ReportError(f"{place} has a box that is reversed or outside its picture")
