"""Reads a COCO dataset: one JSON file for each split."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath
from typing import Any

from sewerlens.core.decoding import Size
from sewerlens.core.errors import DatasetError
from sewerlens.datasets.boxes import Box, around_turned, from_pixels, labelled_size, to_number
from sewerlens.datasets.collector import Collector
from sewerlens.datasets.dataset import CROWD, DIFFICULT, PLAIN, UNSPLIT, Dataset
from sewerlens.datasets.files import read_text, upright_size
from sewerlens.datasets.layout import ImageIndex, split_of

Record = dict[str, Any]

_FIELDS = {
    "images": ("id", "file_name"),
    "categories": ("id", "name"),
    "annotations": ("image_id", "category_id"),
}


def load_documents(json_files: Iterable[Path]) -> dict[Path, Record]:
    """Those of the files that hold COCO labels."""
    paths = list(json_files)
    # The official layout keeps captions and keypoints beside the boxes.
    paths = [path for path in paths if not path.name.startswith(("captions_", "person_keypoints_"))]
    documents = {}
    for path in paths:
        text = read_text(path)
        if '"file_name"' not in text:
            continue
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise DatasetError(f"{path}: not valid JSON ({error})") from error
        # A file with no `annotations` lists images that nobody labelled, not sound pipe.
        if isinstance(document, dict) and "annotations" in document:
            _check_shape(document, path)
            documents[path] = document
    return documents


def read_coco(
    root: Path, documents: dict[Path, Record], images: ImageIndex, splits: Collection[str] | None
) -> Dataset:
    """A file's split comes from its name or folder. Files' categories are joined by name."""
    collector = Collector(splits)
    categories = {path: _categories(document, path) for path, document in documents.items()}
    classes = list(dict.fromkeys(name for names in categories.values() for name in names.values()))
    seen: dict[tuple[str, Path], Path] = {}
    for path, document in documents.items():
        place = path.relative_to(root)
        split = split_of(place)
        class_ids = {key: classes.index(name) for key, name in categories[path].items()}
        faults = collector.faults if collector.wants(split) else []
        annotations = _by_image(document, path, faults)
        for record in document["images"]:
            name = PurePath(str(record["file_name"]).replace("\\", "/"))
            try:
                image = images.claim([split / name, place.parent / name, name], split)
                its_split = images.split_of(image) if split == UNSPLIT else split
                if not collector.wants(its_split):
                    continue
                if (its_split, image) in seen:
                    raise ValueError(f"it is already listed in {seen[its_split, image]}")
                seen[its_split, image] = path
                actual = upright_size(image)
                size = labelled_size(record.get("width"), record.get("height"), actual)
                boxes = [_box(one, class_ids, size) for one in annotations[_id(record["id"])]]
                collector.add(its_split, image, boxes, size != actual)
            except (ValueError, DatasetError) as error:
                faults.append(f"{path}, image '{name}': {error}")
    for image in images.unlabelled():
        collector.add_unlabelled(images.split_of(image), image)
    return collector.dataset(root, classes)


def _check_shape(document: Record, path: Path) -> None:
    for section, fields in _FIELDS.items():
        if not isinstance(document.get(section), list):
            raise DatasetError(f"{path}: `{section}` must be a list")
        for position, record in enumerate(document[section]):
            for field in fields:
                if not isinstance(record, dict) or record.get(field) in (None, ""):
                    raise DatasetError(f"{path}: {section}[{position}] has no `{field}`")


def _id(value: object) -> str:
    """Tools write 7, 7.0 and "7" for one id."""
    return str(value).strip().removesuffix(".0")


def _categories(document: Record, path: Path) -> dict[str, str]:
    """Names by id, in the ids' order."""
    records = sorted(document["categories"], key=lambda one: _id(one["id"]).zfill(20))
    if len({_id(one["id"]) for one in records}) < len(records):
        raise DatasetError(f"{path}: two categories have the same id")
    used = {_id(one["category_id"]) for one in document["annotations"]}
    # Roboflow adds the project's name as the parent of the real classes.
    parents = {str(one.get("supercategory")) for one in records[1:]}
    first = records[0] if records else {}
    if first.get("supercategory") == "none" and first["name"] in parents:
        records = records if _id(first["id"]) in used else records[1:]
    return {_id(one["id"]): " ".join(str(one["name"]).split()) for one in records}


def _by_image(document: Record, path: Path, faults: list[str]) -> dict[str, list[Record]]:
    grouped: dict[str, list[Record]] = {_id(image["id"]): [] for image in document["images"]}
    if len(grouped) < len(document["images"]):
        faults.append(f"{path}: two images have the same id")
    for position, annotation in enumerate(document["annotations"]):
        annotation.setdefault("id", position)
        if (image_id := _id(annotation["image_id"])) in grouped:
            grouped[image_id].append(annotation)
        else:
            faults.append(f"{path}, annotation {annotation['id']}: no image has id {image_id}")
    return grouped


def _box(annotation: Record, class_ids: dict[str, int], size: Size) -> Box:
    try:
        if (category := _id(annotation["category_id"])) not in class_ids:
            raise ValueError(f"class id {category} is not among the categories")
        kind = DIFFICULT if to_number(annotation.get("difficult") or 0) else PLAIN
        kind = CROWD if to_number(annotation.get("iscrowd") or 0) else kind
        return Box(from_pixels(_corners(annotation), size), class_ids[category], kind)
    except ValueError as error:
        raise ValueError(f"annotation {annotation['id']}: {error}") from error


def _corners(annotation: Record) -> tuple[float, ...]:
    match annotation.get("bbox") or None, annotation.get("segmentation"):
        case [_, _, _, _] as bbox, _:
            x, y, width, height = map(to_number, bbox)
            return around_turned((x, y, x + width, y + height), _rotation(annotation))
        case None, [[_, _, *_], *_] as polygons if all(isinstance(one, list) for one in polygons):
            values = [to_number(value) for polygon in polygons for value in polygon]
            return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    raise ValueError("expected a `bbox` of x, y, width and height, or a polygon")


def _rotation(annotation: Record) -> Any:
    match annotation:
        # The `bbox` of a mask, such as CVAT makes of a turned ellipse, is already around it.
        case {"segmentation": {"counts": _}}:
            return 0
        case {"attributes": {"rotation": degrees}} | {"rotation": degrees}:
            return degrees
    return 0
