"""Reads a Pascal VOC dataset: one XML file for each image."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PureWindowsPath
from xml.etree import ElementTree

from sewerlens.core.errors import DatasetError
from sewerlens.datasets.boxes import Box, Corners, from_pixels, labelled_size, to_number
from sewerlens.datasets.collector import Collector
from sewerlens.datasets.dataset import DIFFICULT, PLAIN, UNSPLIT, Dataset
from sewerlens.datasets.files import (
    find_class_list,
    read_class_list,
    read_lines,
    read_text,
    upright_size,
)
from sewerlens.datasets.layout import ImageIndex, split_of

_LISTS = {"train": ("train", "trainval"), "val": ("val", "valid", "validation"), "test": ("test",)}
_FLAGS = {"": PLAIN, "0": PLAIN, "false": PLAIN, "unspecified": PLAIN}
_FLAGS |= {"1": DIFFICULT, "true": DIFFICULT}


@dataclass(frozen=True)
class _Annotation:
    image: Path
    objects: list[tuple[Corners, str, int]]
    rescaled: bool


def read_voc(
    root: Path, xml_files: Iterable[Path], images: ImageIndex, splits: Collection[str] | None
) -> Dataset:
    """Splits come from `ImageSets/Main`, or else from folder names.

    The classes are those of `classes.txt`, or else the names in every split, sorted.
    """
    collector, lists = Collector(splits), _SplitLists()
    class_list = find_class_list(root)
    names = {_spelling(name): name for name in read_class_list(class_list)} if class_list else {}
    kept: list[tuple[str, _Annotation]] = []
    label_of: dict[Path, Path] = {}
    for path in xml_files:
        place = PurePath(*path.parts[len(root.parts) :])
        its_splits = lists.splits_of(path, len(place.parts)) or [split_of(place.parent)]
        try:
            annotation = _read(path, place, images, names if class_list else None)
            if annotation and label_of.setdefault(annotation.image, path) != path:
                raise DatasetError(f"{path}: {label_of[annotation.image]} labels the same image")
        except DatasetError as error:
            if any(map(collector.wants, its_splits)):
                collector.faults.append(str(error))
            continue
        if annotation:
            for _, name, _ in annotation.objects:
                names.setdefault(_spelling(name), name)
            if its_splits == [UNSPLIT]:
                its_splits = [images.split_of(annotation.image)]
            kept += [(split, annotation) for split in its_splits if collector.wants(split)]

    class_ids = {name: at for at, name in enumerate(names if class_list else sorted(names))}
    for split, one in kept:
        boxes = (Box(xyxy, class_ids[_spelling(name)], kind) for xyxy, name, kind in one.objects)
        collector.add(split, one.image, boxes, one.rescaled)
    for image in images.unlabelled():
        collector.add_unlabelled(images.split_of(image), image)
    dataset = collector.dataset(root, [names[name] for name in class_ids])
    return replace(dataset, notes=dataset.notes + lists.notes())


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


def _read(
    path: Path, place: PurePath, images: ImageIndex, known: Collection[str] | None
) -> _Annotation | None:
    """None for an XML file of some other kind."""
    text = read_text(path)
    try:
        tree = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise DatasetError(f"{path}: not valid XML ({error})") from error
    if tree.tag.lower() != "annotation":
        return None
    try:
        # Files get renamed in pairs, so the XML's own name counts for more than the one inside it.
        inside = PureWindowsPath(_field(tree, "filename")).name
        guesses = [place, place.parent / inside] if inside else [place]
        image = images.claim(guesses, split_of(place.parent))
        actual = upright_size(image)
        size = labelled_size(_field(tree, "size/width"), _field(tree, "size/height"), actual)
    except ValueError as error:
        raise DatasetError(f"{path}: {error}") from error
    objects = []
    for position, element in enumerate(tree.iter("object")):
        try:
            name, flag = _field(element, "name"), _field(element, "difficult").lower()
            if not name:
                raise ValueError("the object has no <name>")
            if known is not None and _spelling(name) not in known:
                raise ValueError(f"the class '{name}' is not in the class list")
            if flag not in _FLAGS:
                raise ValueError(f"<difficult> is '{flag}', not 0 or 1")
            objects.append((from_pixels(_corners(element), size), name, _FLAGS[flag]))
        except ValueError as error:
            start = [found.start() for found in re.finditer(r"<object\b", text)][position]
            line = text.count("\n", 0, start) + 1
            raise DatasetError(f"{path}, line {line}: {error}") from error
    return _Annotation(image, objects, size != actual)


def _corners(element: ElementTree.Element) -> list[float]:
    fields = {tag: _field(element, f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")}
    if missing := [tag for tag, field in fields.items() if not field]:
        raise ValueError(f"the object has no <{missing[0]}> in a <bndbox>")
    return [to_number(field, "; use a decimal point") for field in fields.values()]


def _field(element: ElementTree.Element, path: str) -> str:
    # One tag at a time, which ElementTree does in C.
    parent, _, tag = path.rpartition("/")
    holder = element.find(parent) if parent else element
    return "" if holder is None else holder.findtext(tag, "").strip()


def _spelling(name: str) -> str:
    """Names are typed box by box, so `Tree roots` and `tree  roots` are one class."""
    return " ".join(name.casefold().split())
