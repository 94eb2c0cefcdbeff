"""Writes a dataset as YOLO, Pascal VOC or COCO, whole or not at all."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import yaml

from sewerlens.core.decoding import Size
from sewerlens.core.errors import UsageError
from sewerlens.core.files import UniqueNames, staged
from sewerlens.datasets.dataset import CROWD, DIFFICULT, PLAIN, UNSPLIT, Dataset, Frame
from sewerlens.datasets.files import CLASS_LIST, upright_size
from sewerlens.datasets.layout import own_folders
from sewerlens.datasets.loading import OnProgress, for_each, unseen
from sewerlens.datasets.parts import PARTS_FILE, write_parts
from sewerlens.datasets.tags import tags_as_boxes

Format = Literal["yolo", "voc", "coco"]


@dataclass(frozen=True)
class _Entry:
    """A frame, with the name and size of its image in the new dataset."""

    split: str
    frame: Frame
    stem: str
    size: Size

    @property
    def name(self) -> str:
        return self.stem + self.frame.path.suffix

    def pixel_boxes(self) -> Iterator[tuple[list[float], int, int]]:
        frame = self.frame
        xyxy = frame.xyxy_in(*self.size).astype(float).round(2).tolist()
        return zip(xyxy, frame.class_ids.tolist(), frame.kinds.tolist(), strict=True)


def check_new(out: Path, source: Dataset | None = None) -> None:
    """A dataset made from `source` goes in a new or empty folder outside it."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} already exists; a dataset needs a new folder")
    if source and source.source.is_dir() and out.resolve().is_relative_to(source.source.resolve()):
        raise UsageError(f"{out} is inside the dataset, and would be read as part of it")


def write_dataset(
    dataset: Dataset, out: Path, to: Format = "yolo", on_progress: OnProgress = unseen
) -> list[str]:
    """Copy the images unchanged into the new folder `out`. Returns notes on what `to` loses."""
    check_new(out, dataset)
    stored = tags_as_boxes(dataset)
    frames = stored.placed_frames()
    image_folder, write_labels = _WRITERS[to]
    stems = flat_stems([frame for _, frame in frames])
    with staged(out) as folder:

        def copy(position: int) -> _Entry:
            split, frame = frames[position]
            entry = _Entry(split, frame, stems[position], upright_size(frame.path))
            shutil.copyfile(frame.path, folder / image_folder.format(split) / entry.name)
            return entry

        for split in {split for split, _ in frames}:
            (folder / image_folder.format(split)).mkdir(parents=True, exist_ok=True)
        entries = for_each(range(len(frames)), copy, on_progress)
        write_labels(folder, stored.classes, entries)
        named = ((entry.name, entry.frame) for entry in entries)
        write_parts(folder / PARTS_FILE, dataset.classes, named)
    kinds = [kind for _, frame in frames for kind in frame.kinds.tolist() if kind != PLAIN]
    if to == "yolo" and kinds:
        return [f"YOLO cannot mark a box as difficult or crowd; {len(kinds)} became plain boxes"]
    if to == "voc" and CROWD in kinds:
        return [f"VOC has no crowd boxes; {kinds.count(CROWD)} became difficult ones"]
    return []


def flat_stems(frames: Sequence[Frame]) -> list[str]:
    """A different name for each frame. `survey_a/0001.jpg` keeps its folder as `survey_a_0001`."""
    paths = [frame.path.absolute() for frame in frames]
    depth = len(Path(os.path.commonpath({path.parent for path in paths})).parts) if paths else 0
    names = UniqueNames()
    return [
        names.claim(
            Path("_".join([*own_folders(Path(*path.parts[depth:])), path.stem.strip()]))
        ).name
        for path in paths
    ]


def _write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8", errors="backslashreplace")


def _write_yolo(folder: Path, classes: Sequence[str], entries: list[_Entry]) -> None:
    config: dict[str, Any] = {
        entry.split: f"images/{entry.split}" for entry in entries if entry.split != UNSPLIT
    }
    config["names"] = dict(enumerate(classes))
    _write_text(folder / "data.yaml", yaml.safe_dump(config, allow_unicode=True, sort_keys=False))
    for entry in entries:
        boxes = zip(entry.frame.class_ids.tolist(), entry.frame.xyxy.tolist(), strict=True)
        rows = (
            f"{class_id} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
            for class_id, (x1, y1, x2, y2) in boxes
        )
        _write_text(folder / "labels" / entry.split / f"{entry.stem}.txt", "".join(rows))


def _write_voc(folder: Path, classes: Sequence[str], entries: list[_Entry]) -> None:
    _write_text(folder / CLASS_LIST, "".join(f"{name}\n" for name in classes))
    for split in {entry.split for entry in entries} - {UNSPLIT}:
        stems = "".join(f"{entry.stem}\n" for entry in entries if entry.split == split)
        _write_text(folder / "ImageSets" / "Main" / f"{split}.txt", stems)
    for entry in entries:
        tree = _element("annotation", folder="JPEGImages", filename=entry.name)
        tree.append(_element("size", width=entry.size[0], height=entry.size[1], depth=3))
        for xyxy, class_id, kind in entry.pixel_boxes():
            thing = _element("object", name=classes[class_id], pose="Unspecified", truncated=0)
            ElementTree.SubElement(thing, "difficult").text = str(int(kind != PLAIN))
            xmin, ymin, xmax, ymax = (f"{value:g}" for value in xyxy)
            thing.append(_element("bndbox", xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax))
            tree.append(thing)
        ElementTree.indent(tree)
        text = ElementTree.tostring(tree, "unicode") + "\n"
        _write_text(folder / "Annotations" / f"{entry.stem}.xml", text)


def _element(tag: str, **children: object) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    for child, value in children.items():
        ElementTree.SubElement(element, child).text = str(value)
    return element


def _write_coco(folder: Path, classes: Sequence[str], entries: list[_Entry]) -> None:
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    for split in {entry.split for entry in entries}:
        images = []
        annotations: list[dict[str, Any]] = []
        for number, entry in enumerate((one for one in entries if one.split == split), 1):
            width, height = entry.size
            images.append({"id": number, "file_name": entry.name, "width": width, "height": height})
            for (x1, y1, x2, y2), class_id, kind in entry.pixel_boxes():
                annotation = {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": class_id + 1,
                    "bbox": [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)],
                    "area": round((x2 - x1) * (y2 - y1), 2),
                    "iscrowd": int(kind == CROWD),
                    # Datumaro, which reads COCO for CVAT, refuses an annotation without it.
                    "segmentation": [],
                }
                annotations.append(annotation | ({"difficult": 1} if kind == DIFFICULT else {}))
        document = {"images": images, "annotations": annotations, "categories": categories}
        text = json.dumps({"info": {}, **document})
        _write_text(folder / "annotations" / f"instances_{split}.json", text)


_WRITERS: dict[Format, tuple[str, Callable[[Path, Sequence[str], list[_Entry]], None]]] = {
    "yolo": ("images/{}", _write_yolo),
    "voc": ("JPEGImages", _write_voc),
    "coco": ("images/{}", _write_coco),
}
