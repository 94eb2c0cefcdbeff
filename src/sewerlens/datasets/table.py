"""Reads a spreadsheet that gives each picture's class, and no boxes."""

import re
from pathlib import Path, PureWindowsPath

from sewerlens.core.files import IMAGE_SUFFIXES, find_files
from sewerlens.core.tables import read_table
from sewerlens.datasets.dataset import (
    SPLITS,
    UNSPLIT,
    Dataset,
    Frame,
    Tag,
    raise_faults,
    standard_split_name,
)
from sewerlens.datasets.layout import ImageIndex
from sewerlens.datasets.tags import parse_tag

_COLUMNS = {
    "image": r"(?:image|photo|picture|file)(?:name|file|path)?",
    "class": r"(?:class|label|defect)(?:name)?",
    "pipe": r"pipe(?:id|name)?",
    "split": r"split",
}
_SOUND = ("sound", "normal", "none", "no defect")
# Each of these would otherwise become a class of its own.
_NO_CLASS = re.compile(r"[\W_]*|#?n/?a|null|nan", re.IGNORECASE)
_SEVERAL = re.compile(r"[,;|+]")


def read_table_of_classes(path: Path) -> Dataset:
    """A row for each class in a picture, which lies in or below the table's folder."""
    root = path.absolute().parent
    table = read_table(path, _COLUMNS, required=("image", "class"))
    images = ImageIndex(root, find_files(root, IMAGE_SUFFIXES))
    classes: list[str] = []
    rows: dict[Path, tuple[str, Frame]] = {}
    faults = []
    for line, cells in table.rows:
        try:
            name = " ".join(cells["class"].split())
            if _NO_CLASS.fullmatch(name) or not cells["image"]:
                raise ValueError("it needs an image and a class; write 'sound' for sound pipe")
            if _SEVERAL.search(name):
                raise ValueError(f"give each class of '{name}' a row of its own")
            image = images.claim([Path(*PureWindowsPath(cells["image"]).parts)], UNSPLIT)
            split = standard_split_name(cells.get("split", "").lower()) or images.split_of(image)
            if split not in (*SPLITS, UNSPLIT):
                raise ValueError(f"the split is train, val or test, not '{cells['split']}'")
            tags: tuple[Tag, ...] = () if name.lower() in _SOUND else (parse_tag(name, classes),)
            if image in rows:
                earlier_split, earlier = rows[image]
                if earlier_split != split or bool(earlier.tags) != bool(tags):
                    raise ValueError(f"it contradicts an earlier row for {image.name}")
                tags = tuple(dict.fromkeys(earlier.tags + tags))
            rows[image] = split, Frame.unboxed(image, tags, cells.get("pipe", ""))
        except ValueError as error:
            faults.append(str(table.fault(line, str(error))))
    raise_faults(faults)
    splits: dict[str, list[Frame]] = {}
    for split, frame in rows.values():
        splits.setdefault(split, []).append(frame)
    unlisted = images.unlabelled()
    notes = [
        f"left out {len(unlisted)} image(s) with no row, such as {name}" for name in unlisted[:1]
    ]
    return Dataset(path, tuple(classes), splits, notes)
