"""Finds a YOLO-format dataset's classes, splits and label files."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import yaml

from sewerlens.core.errors import DatasetError
from sewerlens.core.files import IMAGE_SUFFIXES, find_files
from sewerlens.datasets.collector import Collector
from sewerlens.datasets.dataset import Dataset, standard_split_name
from sewerlens.datasets.files import find_class_list, read_class_list, read_lines, read_text
from sewerlens.datasets.layout import split_of
from sewerlens.datasets.yolo_labels import read_labels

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

    collector = Collector(splits)
    listed = [key for key in _SPLIT_KEYS if config.get(key)]
    for key in listed:
        if collector.wants(split := standard_split_name(key)):
            entries = config[key] if isinstance(config[key], list) else [config[key]]
            places = [_locate(str(entry), config, source) for entry in entries]
            images = dict.fromkeys(image for place in places for image in _images(place))
            _collect(images, split, len(classes), collector)
    if not listed:
        for image in _images(root):
            if collector.wants(split := split_of(image.relative_to(root).parent)):
                _collect([image], split, len(classes), collector)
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
    try:
        # Every value stays text, so that classes named `no` or `01` keep their names.
        config = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise DatasetError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from error
    if not isinstance(config, dict):
        raise DatasetError(f"{path}: expected `names`, `train` and `val` entries")
    return {key: value for key, value in config.items() if value not in ("null", "~")}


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
    return [place.parent / line.replace("\\", "/") for line in read_lines(place)]


def _label_path(image: Path) -> Path:
    parts = list(image.with_suffix(".txt").parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts) if Path(*parts).exists() else image.with_suffix(".txt")


def _collect(images: Iterable[Path], split: str, class_count: int, collector: Collector) -> None:
    collector.open(split)
    for image in images:
        label_path = _label_path(image)
        if not label_path.exists():
            collector.add_unlabelled(split, image)
            continue
        try:
            collector.add(split, image, read_labels(label_path, class_count))
        except DatasetError as error:
            collector.faults.append(str(error))
