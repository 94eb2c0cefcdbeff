"""Reads a dataset in whichever format it has."""

from collections.abc import Collection
from pathlib import Path

from sewerlens.core.errors import DatasetError
from sewerlens.core.files import IMAGE_SUFFIXES, find_files
from sewerlens.datasets.coco import load_documents, read_coco
from sewerlens.datasets.dataset import Dataset
from sewerlens.datasets.files import find_class_list
from sewerlens.datasets.layout import ImageIndex, is_kind_folder
from sewerlens.datasets.parts import PARTS_FILE, read_parts, with_parts
from sewerlens.datasets.voc import read_voc
from sewerlens.datasets.yolo import find_config, read_yolo
from sewerlens.datasets.yolo_labels import find_labels


def read_dataset(location: Path, splits: Collection[str] | None = ("train", "val")) -> Dataset:
    """Read those splits, or with None all, of a YOLO, Pascal VOC or COCO dataset.

    Frames that are in no split are always read, as the split `all`. A `parts.yaml` in the
    dataset's folder says which classes were boxed in which frames.

    Args:
        location: The dataset's folder, its YOLO YAML file, or one COCO JSON file.
        splits: Of `train`, `val` and `test`.

    Raises:
        DatasetError: With the file and line of each fault.
    """
    dataset = _read_format(location, splits)
    parts = _root_of(location) / PARTS_FILE
    return with_parts(dataset, read_parts(parts), parts) if parts.is_file() else dataset


def _root_of(location: Path) -> Path:
    if location.is_dir():
        return location
    folder = location.absolute().parent
    return folder.parent if is_kind_folder(folder.name) else folder


def _read_format(location: Path, splits: Collection[str] | None) -> Dataset:
    if location.is_file() and location.suffix.lower() == ".json":
        return _read_coco_file(location, splits)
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
