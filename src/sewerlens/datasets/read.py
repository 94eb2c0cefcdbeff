"""Reads a dataset in whichever format it has."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from sewerlens.core.catalogue import match_classes
from sewerlens.core.errors import DatasetError
from sewerlens.core.files import IMAGE_SUFFIXES, UniqueNames, find_files
from sewerlens.datasets.classes import combine
from sewerlens.datasets.coco import load_documents, read_coco
from sewerlens.datasets.dataset import SPLITS, UNSPLIT, Dataset, Frame
from sewerlens.datasets.files import find_class_list
from sewerlens.datasets.layout import ImageIndex, is_kind_folder
from sewerlens.datasets.parts import PARTS_FILE, read_parts, with_parts
from sewerlens.datasets.table import read_table_of_classes
from sewerlens.datasets.tags import tags_from_boxes
from sewerlens.datasets.voc import read_voc
from sewerlens.datasets.yolo import find_config, read_yolo
from sewerlens.datasets.yolo_labels import find_labels


def read_dataset(location: Path, splits: Collection[str] | None = ("train", "val")) -> Dataset:
    """Read those splits, or with None all, of a YOLO, Pascal VOC or COCO dataset.

    Frames that are in no split are always read, as the split `all`. A `parts.yaml` in the
    dataset's folder says which classes were boxed in which frames.

    Args:
        location: The dataset's folder, its YOLO YAML file, one COCO JSON file, or a CSV file
            of pictures and their classes.
        splits: Of `train`, `val` and `test`.

    Raises:
        DatasetError: With the file and line of each fault.
    """
    dataset = tags_from_boxes(_read_format(location, splits))
    parts = _root_of(location) / PARTS_FILE
    return with_parts(dataset, read_parts(parts), parts) if parts.is_file() else dataset


def read_datasets(locations: Sequence[Path]) -> Dataset:
    """One dataset to train on. Of several, each becomes a part, and frames in no split are `train`.

    A class that one of them lacks is unknown in its training frames. Its held-back frames that
    were sound stay so.
    """
    locations = list({location.resolve(): location for location in locations}.values())
    datasets = list(map(_read_for_training, locations))
    if len(datasets) == 1:
        return datasets[0]
    names = UniqueNames()
    parts = [
        _as_part(dataset, names.claim(Path(_root_of(location).resolve().name)).name)
        for dataset, location in zip(datasets, locations, strict=True)
    ]
    whole = combine(parts)
    if not whole.splits.get("val"):
        raise DatasetError(
            "none of the datasets has 'val' frames; `sewerlens dataset split` makes some"
        )
    trained = {frame.path.resolve() for frame in whole.split("train")}
    for split in whole.splits.keys() - {"train"}:
        own = [(frame, part) for part in parts for frame in part.splits.get(split, [])]
        if leak := next((frame for frame, _ in own if frame.path.resolve() in trained), None):
            raise DatasetError(f"{leak.path} is a '{split}' frame, and also a 'train' frame")
        whole.splits[split] = [
            frame if before.shown else replace(frame, unknown=_ids_in(whole, part, before.unknown))
            for frame, (before, part) in zip(whole.splits[split], own, strict=True)
        ]
    return whole


def _read_for_training(location: Path) -> Dataset:
    """Only the closing comparison wants the test split, so a fault there stops no training."""
    try:
        return read_dataset(location, SPLITS)
    except DatasetError as error:
        dataset = read_dataset(location)
        cause = str(error).partition("\n")[0]
        return replace(dataset, notes=[*dataset.notes, f"left out the 'test' frames: {cause}"])


def _as_part(dataset: Dataset, name: str) -> Dataset:
    def placed(frame: Frame) -> Frame:
        return replace(frame, part=f"{name}: {frame.part}" if frame.part else name)

    splits = dataset.with_each_frame(placed).splits
    splits["train"] = splits.get("train", []) + splits.pop(UNSPLIT, [])
    return replace(dataset, splits=splits)


def _ids_in(whole: Dataset, part: Dataset, class_ids: frozenset[int]) -> frozenset[int]:
    names = [part.classes[class_id] for class_id in class_ids]
    return frozenset(match_classes(names, whole.classes).values())


def _root_of(location: Path) -> Path:
    if location.is_dir():
        return location
    folder = location.absolute().parent
    return folder.parent if is_kind_folder(folder.name) else folder


def _read_format(location: Path, splits: Collection[str] | None) -> Dataset:
    if location.is_file() and location.suffix.lower() == ".json":
        return _read_coco_file(location, splits)
    if location.is_file() and location.suffix.lower() == ".csv":
        return read_table_of_classes(location)
    if not location.is_dir() or find_config(location):
        return read_yolo(location, splits)
    files = list(find_files(location, IMAGE_SUFFIXES | {".xml", ".json"}))
    pictures = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    images = ImageIndex(location, pictures)
    if documents := load_documents(path for path in files if path.suffix.lower() == ".json"):
        return read_coco(location, documents, images, splits)
    xml_files = [path for path in files if path.suffix.lower() == ".xml"]
    if xml_files and not _is_mostly_yolo(location, pictures, len(xml_files)):
        dataset = read_voc(location, xml_files, images, splits)
        if dataset.classes or dataset.frames:
            return dataset
    return read_yolo(location, splits)


def _is_mostly_yolo(folder: Path, images: list[Path], xml_count: int) -> bool:
    has_classes = bool(find_class_list(folder))
    return has_classes and sum(bool(find_labels(image)) for image in images) > xml_count


def _read_coco_file(path: Path, splits: Collection[str] | None) -> Dataset:
    documents = load_documents([path := path.absolute()])
    if not documents:
        raise DatasetError(f"{path}: expected COCO's `images`, `annotations` and `categories`")
    root = _root_of(path)
    return read_coco(root, documents, ImageIndex(root, find_files(root, IMAGE_SUFFIXES)), splits)
