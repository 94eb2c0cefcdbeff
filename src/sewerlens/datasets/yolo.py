"""Finds a YOLO-format dataset's classes, splits and label files."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from sewerlens.core.errors import DatasetError
from sewerlens.core.files import IMAGE_SUFFIXES, find_files
from sewerlens.datasets.dataset import Dataset, Frame, raise_faults, standard_split_name
from sewerlens.datasets.yolo_labels import read_labels, read_text

_SPLIT_KEYS = ("train", "val", "valid", "validation", "test")


def read_yolo(location: Path, splits: Collection[str] = ("train", "val")) -> Dataset:
    """Read those splits from a `data.yaml`, or from the folder that holds one.

    Raises:
        DatasetError: With the file and line of each fault.
    """
    config_path = _find_config(location)
    config = _read_config(config_path)
    dataset = Dataset(config_path, _class_names(config, config_path), {})
    wanted = {standard_split_name(name) for name in splits}
    faults: list[str] = []
    for key in _SPLIT_KEYS:
        name = standard_split_name(key)
        if name in wanted and config.get(key):
            entries = config[key] if isinstance(config[key], list) else [config[key]]
            places = [_locate(str(entry), config, config_path) for entry in entries]
            images = dict.fromkeys(image for place in places for image in _images(place))
            dataset.splits[name] = _frames(images, name, dataset, faults)
    raise_faults(faults)
    return dataset


def _find_config(location: Path) -> Path:
    if location.is_file():
        return location
    if not location.is_dir():
        raise DatasetError(f"{location}: no such file or folder")
    if (location / "data.yaml").is_file():
        return location / "data.yaml"
    found = sorted(path for path in location.glob("[!.]*") if path.suffix in (".yaml", ".yml"))
    if len(found) != 1:
        raise DatasetError(f"{location}: no data.yaml here; give the dataset's YAML file")
    return found[0]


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
    lines = (line.strip().replace("\\", "/") for line in read_text(place).splitlines())
    return [place.parent / line for line in lines if line]


def _label_path(image: Path) -> Path:
    parts = list(image.with_suffix(".txt").parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts) if Path(*parts).exists() else image.with_suffix(".txt")


def _frames(
    images: Collection[Path], split: str, dataset: Dataset, faults: list[str]
) -> list[Frame]:
    frames, unlabelled, clipped, empty = [], [], 0, 0
    for image in images:
        label_path = _label_path(image)
        if not label_path.exists():
            unlabelled.append(image)
            continue
        try:
            labels = read_labels(label_path, len(dataset.classes))
        except DatasetError as error:
            faults.append(str(error))
            continue
        frames.append(Frame(image, labels.xyxy, labels.class_ids))
        clipped += labels.clipped
        empty += labels.empty
    if unlabelled:
        dataset.notes.append(
            f"{split}: left out {len(unlabelled)} image(s) with no label file, such as "
            f"{unlabelled[0]}; an empty label file marks sound pipe"
        )
    if clipped:
        dataset.notes.append(f"{split}: clipped {clipped} box(es) that reach outside the image")
    if empty:
        dataset.notes.append(f"{split}: left out {empty} box(es) with no area")
    return frames
