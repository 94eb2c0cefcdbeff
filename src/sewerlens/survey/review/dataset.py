"""Writes the frames that an inspector confirmed as complete into a YOLO dataset."""

import shutil
from pathlib import Path

import yaml

from sewerlens.core.errors import ReportError
from sewerlens.core.files import staged
from sewerlens.survey.records import Box, Survey, picture_file

DEFAULT_DATASET = "reviewed_dataset"

_MARK = "# Written by `sewerlens review`, which adds to it.\n"
_VAL_SHARE = 0.2


def write_dataset(survey: Survey, report_folder: Path, dataset: Path) -> int:
    """Replace this survey's frames in the dataset, and return how many there are now."""
    complete = [key for key, picture in survey.pictures.items() if picture.complete]
    if not complete and not dataset.exists():
        return 0
    boxes = {key: _boxes_in(survey, key) for key in complete}
    labels = (label for found in boxes.values() for label, _ in found)
    # Only ever appended to, so that the ids in other surveys' label files stay right.
    classes = list(dict.fromkeys((*_existing_classes(dataset), *survey.looked_for, *labels)))
    config = {"train": "images/train", "val": "images/val", "names": classes}
    with staged(dataset / "data.yaml") as draft:
        draft.write_text(
            _MARK + yaml.safe_dump(config, allow_unicode=True, sort_keys=False), "utf-8"
        )
    for kind in ("images", "labels"):
        for split in ("train", "val"):
            (dataset / kind / split).mkdir(parents=True, exist_ok=True)
            for old in (dataset / kind / split).glob(f"{survey.source_digest}-*"):
                old.unlink()

    first_val = _first_val_frame([key for key in complete if boxes[key]])
    for key in complete:
        split, name = (
            "val" if first_val and key >= first_val else "train",
            f"{survey.source_digest}-{key}",
        )
        shutil.copyfile(
            report_folder / picture_file(key), dataset / "images" / split / f"{name}.jpg"
        )
        width, height = survey.pictures[key].size
        with staged(dataset / "labels" / split / f"{name}.txt") as draft:
            draft.write_text(
                "".join(
                    f"{classes.index(label)} "
                    f"{(x1 + x2) / 2 / width:.6f} {(y1 + y2) / 2 / height:.6f} "
                    f"{(x2 - x1) / width:.6f} {(y2 - y1) / height:.6f}\n"
                    for label, (x1, y1, x2, y2) in boxes[key]
                )
            )
    return len(complete)


def _boxes_in(survey: Survey, key: str) -> list[tuple[str, Box]]:
    boxes = (
        (one.label, one.box if one.frame == key else one.other_boxes.get(key))
        for one in survey.findings
    )
    return [(label, box) for label, box in boxes if box]


def _first_val_frame(with_boxes: list[str]) -> str | None:
    """The survey's end is held out in one piece, since neighbouring frames are near copies."""
    return with_boxes[-max(1, round(_VAL_SHARE * len(with_boxes)))] if len(with_boxes) > 1 else None


def _existing_classes(dataset: Path) -> list[str]:
    config = dataset / "data.yaml"
    if config.is_file() and (text := config.read_text("utf-8-sig")).startswith(_MARK):
        return list(yaml.load(text, yaml.BaseLoader)["names"])
    if dataset.exists() and (dataset.is_file() or any(dataset.iterdir())):
        raise ReportError(f"{dataset} was not written by a review; choose another dataset folder")
    return []
