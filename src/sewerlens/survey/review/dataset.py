"""Writes the frames that a reviewer confirmed as complete into a YOLO dataset."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import yaml

from sewerlens.core.errors import ReportError
from sewerlens.core.files import staged
from sewerlens.survey.records import Box, Observation, Survey, picture_file
from sewerlens.survey.report.owned import SCRATCH, lock_for
from sewerlens.survey.review.decisions import Review

DEFAULT_DATASET = "reviewed_dataset"

_MARK = "# Written by `sewerlens review`, which adds to it.\n"
_SPLITS = ("train", "val")
_VAL_SHARE = 0.2


def check_dataset(dataset: Path) -> None:
    """Refuse a folder that holds anything else than an earlier review's dataset."""
    _existing_classes(dataset)


def write_dataset(
    survey: Survey, reviews: Sequence[Review], report_folder: Path, dataset: Path
) -> int:
    """Replace this survey's frames in the dataset, and return how many there are now."""
    boxes = {
        key: [(found.label, found.boxes[key]) for found in survey.standing if key in found.boxes]
        for key, picture in survey.pictures.items()
        if picture.complete and _is_settled(key, survey, reviews)
    }
    if not boxes and not dataset.exists():
        return 0
    labels = [label for found in boxes.values() for label, _ in found]
    classes = _with_classes(dataset, [*survey.looked_for, *labels])
    first_val = _first_val_frame([key for key in boxes if boxes[key]])
    for key in (key for key, picture in survey.pictures.items() if picture.decisions):
        for split in _SPLITS:
            for path in _files(dataset, split, survey, key):
                path.unlink(missing_ok=True)
    for key, found in boxes.items():
        split = "val" if first_val and key >= first_val else "train"
        image, label_file = _files(dataset, split, survey, key)
        size = survey.pictures[key].size
        # The labels first, since a picture without them would pass for sound pipe.
        with staged(label_file) as draft:
            draft.write_text("".join(_row(classes.index(label), box, size) for label, box in found))
        with staged(image) as draft:
            shutil.copyfile(report_folder / picture_file(key), draft)
    return len(boxes)


def _is_settled(key: str, survey: Survey, reviews: Sequence[Review]) -> bool:
    """Whether the ticked picture's boxes are all there, named, agreed, and the ones vouched for."""
    shown = [found for found in survey.standing if key == found.frame or key in found.boxes]
    if any(
        found.review == "conflict" or found.kind == "unusual" or key not in found.boxes
        for found in shown
    ):
        return False
    # A later model or threshold may have put a box in the picture, or taken one out.
    tick = survey.pictures[key].decisions[-1]
    then = next(r for r in reviews if any(made.id == tick.id for made in r.every_decision()))
    decided = {made.observation for review in reviews for made in review.every_decision()}

    def undecided(observations: Sequence[Observation]) -> list[str]:
        unnamed = (found for found in observations if found.id not in decided)
        return sorted(found.label for found in unnamed if key in found.boxes)

    return undecided(then.observations) == undecided(shown)


def _files(dataset: Path, split: str, survey: Survey, key: str) -> tuple[Path, Path]:
    name = f"{survey.source_digest}-{key}"
    return dataset / "images" / split / f"{name}.jpg", dataset / "labels" / split / f"{name}.txt"


def _row(class_id: int, box: Box, size: tuple[int, int]) -> str:
    (x1, y1, x2, y2), (width, height) = box, size
    figures = ((x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height)
    return f"{class_id} {' '.join(f'{figure:.6f}' for figure in figures)}\n"


def _first_val_frame(with_boxes: list[str]) -> str | None:
    """The survey's end is held out in one piece, since neighbouring frames are near copies."""
    return with_boxes[-max(1, round(_VAL_SHARE * len(with_boxes)))] if len(with_boxes) > 1 else None


def _with_classes(dataset: Path, labels: list[str]) -> list[str]:
    """Classes are only ever appended, so that the ids in other surveys' label files stay right."""
    with lock_for(dataset):
        classes = list(dict.fromkeys((*_existing_classes(dataset), *labels)))
        config = {"train": "images/train", "val": "images/val", "names": classes}
        with staged(dataset / "data.yaml") as draft:
            text = yaml.safe_dump(config, allow_unicode=True, sort_keys=False)
            draft.write_text(_MARK + text, "utf-8")
        for kind in ("images", "labels"):
            for split in _SPLITS:
                (dataset / kind / split).mkdir(parents=True, exist_ok=True)
    return classes


def _existing_classes(dataset: Path) -> list[str]:
    config = dataset / "data.yaml"
    if config.is_file() and (text := config.read_text("utf-8-sig")).startswith(_MARK):
        return list(yaml.load(text, yaml.BaseLoader)["names"])
    is_begun = (dataset / SCRATCH).is_dir() and not config.exists()
    if dataset.exists() and (dataset.is_file() or any(dataset.glob("[!.]*" if is_begun else "*"))):
        raise ReportError(f"{dataset} was not written by a review; choose another dataset folder")
    return []
