"""A dataset's parts: which frames came from where, and which classes were boxed in them."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

import yaml

from sewerlens.core.catalogue import meaning_of
from sewerlens.core.errors import DatasetError
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.datasets.files import read_yaml

PARTS_FILE = "parts.yaml"

# Label Studio puts one before each name on upload, and another on export.
_ADDED_PREFIXES = re.compile(r"^(?:[0-9a-f]{8}(?:__|-))+")


@dataclass(frozen=True)
class Part:
    """The images that match any of `files`, in which only the classes in `boxes` were labelled.

    Attributes:
        files: Patterns for the end of an image's path, such as `north_*` or `2019/*`.
        boxes: Class names, or None for all of the dataset's.
    """

    name: str
    files: tuple[str, ...]
    boxes: tuple[str, ...] | None = None


def read_parts(path: Path) -> list[Part]:
    """The parts that a `parts.yaml` lists."""
    listed = read_yaml(path)
    if not (listed and isinstance(listed, dict)):
        raise DatasetError(f"{path}: expected each part's name, with its `files` and `boxes`")
    parts = []
    for name, entry in listed.items():
        if not isinstance(entry, dict) or not {"files"} <= entry.keys() <= {"files", "boxes"}:
            raise DatasetError(f"{path}: the part '{name}' takes `files`, and perhaps `boxes`")
        lists = {key: texts if isinstance(texts, list) else [texts] for key, texts in entry.items()}
        for key, texts in lists.items():
            if not all(isinstance(text, str) and text for text in texts):
                raise DatasetError(f"{path}: `{key}` of the part '{name}' must be a list of names")
        boxes = tuple(lists["boxes"]) if "boxes" in lists else None
        parts.append(Part(name, tuple(lists["files"]), boxes))
    return parts


def with_parts(dataset: Dataset, parts: Sequence[Part], source: Path) -> Dataset:
    """Put each frame in its part. A frame in no part has every class labelled.

    Raises:
        DatasetError: A part names a class that is not the dataset's, or shares a frame.
    """
    unknown = {part.name: _unknown_classes(part, dataset.classes, source) for part in parts}
    matcher = _Matcher(parts)

    def placed(frame: Frame) -> Frame:
        names = sorted(matcher.parts_of(frame.path))
        if len(names) > 1:
            raise DatasetError(f"{source}: {frame.path} is in both '{names[0]}' and '{names[1]}'")
        return replace(frame, part=names[0], unknown=unknown[names[0]]) if names else frame

    splits = {split: list(map(placed, frames)) for split, frames in dataset.splits.items()}
    used = {frame.part for frames in splits.values() for frame in frames}
    notes = [
        f"{source}: the part '{part.name}' matches no frame that was read"
        for part in parts
        if part.name not in used
    ]
    return replace(dataset, splits=splits, notes=dataset.notes + notes)


def write_parts(path: Path, classes: Sequence[str], images: Iterable[tuple[str, Frame]]) -> None:
    """List each image's name under its frame's part. Writes nothing if no frame has a part."""
    grouped: dict[str, dict[frozenset[int], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, frame in images:
        if frame.part or frame.unknown:
            grouped[frame.part or "other"][frame.unknown].append(glob.escape(name))
    listed = {
        f"{part} {number}" if len(groups) > 1 else part: {
            "boxes": [name for class_id, name in enumerate(classes) if class_id not in unknown],
            "files": files,
        }
        for part, groups in grouped.items()
        for number, (unknown, files) in enumerate(groups.items(), 1)
    }
    if listed:
        path.write_text(yaml.safe_dump(listed, allow_unicode=True, sort_keys=False), "utf-8")


def _unknown_classes(part: Part, classes: Sequence[str], source: Path) -> frozenset[int]:
    if part.boxes is None:
        return frozenset()
    meanings = list(map(meaning_of, classes))
    for name in part.boxes:
        if meaning_of(name) not in meanings:
            raise DatasetError(
                f"{source}: the part '{part.name}' boxes '{name}', which is not one of the "
                f"dataset's classes ({', '.join(classes)})"
            )
    boxed = set(map(meaning_of, part.boxes))
    return frozenset(class_id for class_id, name in enumerate(meanings) if name not in boxed)


class _Matcher:
    """Plain names are looked up, since a part that a command wrote lists every image."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._names: dict[str, set[str]] = defaultdict(set)
        self._patterns: list[tuple[str, str]] = []
        for part in parts:
            for text in part.files:
                pattern = text.replace("\\", "/").removeprefix("./").rstrip("/").casefold()
                self._names[pattern].add(part.name)
                if "/" in pattern or glob.has_magic(pattern):
                    self._patterns.append((f"*/{pattern}", part.name))

    def parts_of(self, image: PurePath) -> set[str]:
        original = image.parent / _ADDED_PREFIXES.sub("", image.name)
        return self._matching(image) or (self._matching(original) if original != image else set())

    def _matching(self, image: PurePath) -> set[str]:
        path = f"/{image.as_posix()}".casefold()
        matching = {name for pattern, name in self._patterns if fnmatchcase(path, pattern)}
        return matching | self._names.get(image.name.casefold(), set())
