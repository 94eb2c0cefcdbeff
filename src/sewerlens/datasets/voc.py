"""Reads a Pascal VOC dataset: one XML file for each image."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from sewerlens.core.errors import DatasetError
from sewerlens.datasets.collector import Collector
from sewerlens.datasets.dataset import UNSPLIT, Dataset
from sewerlens.datasets.files import (
    CLASS_LIST,
    find_class_list,
    read_class_list,
    read_lines,
)
from sewerlens.datasets.layout import ImageIndex, split_of
from sewerlens.datasets.voc_labels import Annotation, read_annotation, spelling
from sewerlens.datasets.yolo_labels import find_labels, read_labels

_LISTS = {"train": ("train", "trainval"), "val": ("val", "valid", "validation"), "test": ("test",)}


def read_voc(
    root: Path, xml_files: Iterable[Path], images: ImageIndex, splits: Collection[str] | None
) -> Dataset:
    """Splits come from `ImageSets/Main`, or else from folder names.

    The classes are those of `classes.txt`, or else the names in every split, sorted.
    """
    collector, lists = Collector(splits), _SplitLists()
    class_list = find_class_list(root)
    names = {spelling(name): name for name in read_class_list(class_list)} if class_list else {}
    kept: list[tuple[str, Annotation]] = []
    label_of: dict[Path, Path] = {}
    for path in xml_files:
        place = PurePath(*path.parts[len(root.parts) :])
        its_splits = lists.splits_of(path, len(place.parts)) or [split_of(place.parent)]
        try:
            annotation = read_annotation(
                path, partial(_claim, images, place), names if class_list else None
            )
            if annotation and label_of.setdefault(annotation.image, path) != path:
                raise DatasetError(f"{path}: {label_of[annotation.image]} labels the same image")
        except DatasetError as error:
            if any(map(collector.wants, its_splits)):
                collector.faults.append(str(error))
            continue
        if annotation:
            for _, name, _ in annotation.objects:
                names.setdefault(spelling(name), name)
            if its_splits == [UNSPLIT]:
                its_splits = [images.split_of(annotation.image)]
            kept += [(split, annotation) for split in its_splits if collector.wants(split)]

    class_ids = {name: at for at, name in enumerate(names if class_list else sorted(names))}
    for split, annotation in kept:
        collector.add(split, annotation.image, annotation.boxes(class_ids), annotation.rescaled)
        if annotation.image.with_suffix(".txt").exists():
            collector.note_second_labels(split, annotation.image, "XML")
    for image in images.unlabelled():
        _add_without_xml(image, images.split_of(image), len(names) if class_list else 0, collector)
    dataset = collector.dataset(root, [names[name] for name in class_ids])
    return replace(dataset, notes=dataset.notes + lists.notes())


def _claim(images: ImageIndex, place: PurePath, inside: str) -> Path:
    # Files get renamed in pairs, so the XML's own name counts for more than the one inside it.
    guesses = [place, place.parent / inside] if inside else [place]
    return images.claim(guesses, split_of(place.parent))


def _add_without_xml(image: Path, split: str, listed_classes: int, collector: Collector) -> None:
    """LabelImg changes format at one click, so some of a folder's labels may be YOLO's."""
    labels = find_labels(image)
    if not (labels and collector.wants(split)):
        collector.add_unlabelled(split, image)
    elif not listed_classes:
        collector.faults.append(f"{labels}: labels in YOLO's format need a {CLASS_LIST}")
    else:
        try:
            collector.add(split, image, read_labels(labels, listed_classes))
        except DatasetError as error:
            collector.faults.append(str(error))


class _SplitLists:
    """The `ImageSets/Main` lists beside an XML file's folder or above it."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, dict[str, list[str]]] = {}
        self._unmet: dict[tuple[Path, str], None] = {}

    def splits_of(self, path: Path, depth: int) -> list[str]:
        for folder in path.parents[:depth]:
            if listed := self._lists_in(folder):
                below = path.with_suffix("").parts[len(folder.parts) + 1 :]
                name = "/".join(below) if "/".join(below) in listed else path.stem
                self._unmet.pop((folder, name), None)
                return listed.get(name, [])
        return []

    def notes(self) -> list[str]:
        return [
            f"{folder / 'ImageSets'} lists {len(self._unmet)} name(s) with no XML file, "
            f"such as '{name}'"
            for folder, name in list(self._unmet)[:1]
        ]

    def _lists_in(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._by_folder:
            listed = self._by_folder[folder] = {}
            for split, stems in _LISTS.items():
                files = (folder / "ImageSets" / "Main" / f"{stem}.txt" for stem in stems)
                file = next(filter(Path.is_file, files), None)
                lines = read_lines(file) if file else []
                names = (re.sub(r"(?i)\.(jpe?g|png|xml)$", "", line) for line in lines)
                for name in dict.fromkeys(name.replace("\\", "/") for name in names):
                    # `trainval` stands in for a missing `train`, less what `val` takes from it.
                    if split == "val" and not (folder / "ImageSets/Main/train.txt").is_file():
                        listed.pop(name, None)
                    listed.setdefault(name, []).append(split)
                    self._unmet[folder, name] = None
        return self._by_folder[folder]
