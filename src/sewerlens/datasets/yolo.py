"""Finds a YOLO-format dataset's classes, splits and label files."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from sewerlens.core.errors import DatasetError
from sewerlens.core.files import IMAGE_SUFFIXES, find_files
from sewerlens.datasets.collector import Collector
from sewerlens.datasets.dataset import Dataset, standard_split_name
from sewerlens.datasets.files import (
    find_class_list,
    read_class_list,
    read_lines,
    read_text,
    read_yaml,
)
from sewerlens.datasets.layout import split_of
from sewerlens.datasets.voc_labels import read_annotation, spelling
from sewerlens.datasets.yolo_labels import find_labels, read_labels

_SPLIT_KEYS = ("train", "val", "valid", "validation", "test")


def read_yolo(location: Path, splits: Collection[str] | None = ("train", "val")) -> Dataset:
    """Read those splits, or all, from a `data.yaml` or a folder with one or with `classes.txt`.

    Raises:
        DatasetError: With the file and line of each fault.
    """
    if not location.exists():
        raise DatasetError(f"{location}: no such file or folder")
    config: dict[str, Any] = {}
    if source := location if location.is_file() else find_config(location):
        config = _read_config(source)
        classes, root = _class_names(config, source), source.parent
    elif source := find_class_list(location):
        classes, root = read_class_list(source), location
    else:
        raise DatasetError(f"{location}: no data.yaml, classes.txt, VOC XML or COCO JSON here")

    collector, keypoint_values = Collector(splits), _keypoint_values(config, source)
    listed = [key for key in _SPLIT_KEYS if config.get(key)]
    for key in listed:
        if collector.wants(split := standard_split_name(key)):
            entries = config[key] if isinstance(config[key], list) else [config[key]]
            places = [_locate(str(entry), config, source) for entry in entries]
            collector.open(split)
            for image in dict.fromkeys(image for place in places for image in _images(place)):
                _collect(image, split, classes, keypoint_values, collector)
    if not listed:
        for image in _images(root):
            if collector.wants(split := split_of(image.relative_to(root).parent)):
                _collect(image, split, classes, keypoint_values, collector)
    return collector.dataset(source, classes)


def find_config(folder: Path) -> Path | None:
    """The YAML file that describes the dataset in `folder`, if there is one."""
    if (folder / "data.yaml").is_file():
        return folder / "data.yaml"
    found = sorted(
        path
        for path in folder.glob("[!.]*")
        if path.suffix.lower() in (".yaml", ".yml") and re.search(r"\bnames\W*:", read_text(path))
    )
    if len(found) > 1:
        raise DatasetError(f"{folder}: several YAML files here; give the dataset's own")
    return found[0] if found else None


def _read_config(path: Path) -> dict[str, Any]:
    config = read_yaml(path)
    if not isinstance(config, dict):
        raise DatasetError(f"{path}: expected `names`, `train` and `val` entries")
    # CVAT writes `Train` and `Validation`.
    return {key.lower(): value for key, value in config.items() if value not in ("null", "~")}


def _class_names(config: dict[str, Any], path: Path) -> tuple[str, ...]:
    names = config.get("names")
    if isinstance(names, dict):
        names = [names.get(str(class_id)) for class_id in range(len(names))]
    if not (names and isinstance(names, list) and all(n and isinstance(n, str) for n in names)):
        raise DatasetError(f"{path}: `names` must list the classes, or map ids from 0 to them")
    names = [" ".join(name.split()) for name in names]
    if len(set(names)) < len(names):
        raise DatasetError(f"{path}: `names` has the same class twice")
    return tuple(names)


def _locate(entry: str, config: dict[str, Any], config_path: Path) -> Path:
    entry = entry.replace("\\", "/")
    here = config_path.parent
    # Beside the YAML comes first: `path:` often names the folder that this one was copied from.
    # Roboflow writes `../train/images` for a folder that is beside the YAML too.
    root = here / str(config.get("path", "")).replace("\\", "/")
    for place in (here / entry.removeprefix("../"), root / entry, here / entry):
        if place.exists():
            return place
    raise DatasetError(f"{config_path}: cannot find '{entry}'")


def _images(place: Path) -> list[Path]:
    if place.is_dir():
        return list(find_files(place, IMAGE_SUFFIXES))
    return [_listed_image(place, line) for line in read_lines(place)]


def _listed_image(list_file: Path, line: str) -> Path:
    """A list often names folders above the dataset's own: CVAT's `data`, or another machine's."""
    if (as_given := list_file.parent / line.replace("\\", "/")).exists():
        return as_given
    parts = PureWindowsPath(line).parts
    # The last folder must match too, since splits often number their frames alike.
    endings = (list_file.parent.joinpath(*parts[start:]) for start in range(1, len(parts) - 1))
    if found := next(filter(Path.exists, endings), None):
        return found
    raise DatasetError(f"{list_file}: cannot find the image '{line}'")


def _keypoint_values(config: dict[str, Any], path: Path) -> int:
    match config.get("kpt_shape"):
        case None:
            return 0
        case [str(points), "2" | "3" as each] if points.isdecimal():
            return int(points) * int(each)
    raise DatasetError(f"{path}: `kpt_shape` must be the number of keypoints, and 2 or 3")


def _collect(
    image: Path, split: str, classes: Sequence[str], keypoint_values: int, collector: Collector
) -> None:
    collector.open(split)
    # LabelImg changes format at one click, so some of a folder's labels may be VOC's.
    text, xml = find_labels(image), find_labels(image, ".xml")
    try:
        if text:
            collector.add(split, image, read_labels(text, len(classes), keypoint_values))
            if xml:
                collector.note_second_labels(split, image, "TXT")
            return
        class_ids = {spelling(name): class_id for class_id, name in enumerate(classes)}
        if xml and (annotation := read_annotation(xml, lambda _: image, class_ids)):
            collector.add(split, image, annotation.boxes(class_ids), annotation.rescaled)
        else:
            collector.add_unlabelled(split, image)
    except DatasetError as error:
        collector.faults.append(str(error))
