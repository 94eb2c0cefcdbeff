"""Parses one Pascal VOC label file."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from sewerlens.core.errors import DatasetError
from sewerlens.datasets.boxes import (
    Box,
    Corners,
    around_turned,
    from_pixels,
    labelled_size,
    to_number,
)
from sewerlens.datasets.dataset import DIFFICULT, PLAIN
from sewerlens.datasets.files import read_text, upright_size

_FLAGS = {"": PLAIN, "0": PLAIN, "false": PLAIN, "unspecified": PLAIN}
_FLAGS |= {"1": DIFFICULT, "true": DIFFICULT}


@dataclass(frozen=True)
class Annotation:
    """An image's objects, each with its corners, class name and kind."""

    image: Path
    objects: list[tuple[Corners, str, int]]
    rescaled: bool

    def boxes(self, class_ids: Mapping[str, int]) -> list[Box]:
        """The objects, given the id for each class's `spelling`."""
        return [Box(xyxy, class_ids[spelling(name)], kind) for xyxy, name, kind in self.objects]


def read_annotation(
    path: Path, find_image: Callable[[str], Path], known: Collection[str] | None
) -> Annotation | None:
    """None for an XML file of some other kind.

    Args:
        path: The file.
        find_image: Gives its image, from the file name that the XML holds, which may be empty.
        known: The `spelling` of each class, if they are listed anywhere.
    """
    text = read_text(path)
    try:
        tree = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise DatasetError(f"{path}: not valid XML ({error})") from error
    if tree.tag.lower() != "annotation":
        return None
    try:
        image = find_image(PureWindowsPath(_field(tree, "filename")).name)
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
            if known is not None and spelling(name) not in known:
                raise ValueError(f"the class '{name}' is not in the class list")
            if flag not in _FLAGS:
                raise ValueError(f"<difficult> is '{flag}', not 0 or 1")
            objects.append((from_pixels(_corners(element), size), name, _FLAGS[flag]))
        except ValueError as error:
            start = [found.start() for found in re.finditer(r"<object\b", text)][position]
            line = text.count("\n", 0, start) + 1
            raise DatasetError(f"{path}, line {line}: {error}") from error
    return Annotation(image, objects, size != actual)


def _corners(element: ElementTree.Element) -> Corners:
    fields = {tag: _field(element, f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")}
    if missing := [tag for tag, field in fields.items() if not field]:
        raise ValueError(f"the object has no <{missing[0]}> in a <bndbox>")
    xyxy = tuple(to_number(field, "; use a decimal point") for field in fields.values())
    for attribute in element.iter("attribute"):
        if _field(attribute, "name") == "rotation":
            return around_turned(xyxy, _field(attribute, "value"))
    return xyxy


def _field(element: ElementTree.Element, path: str) -> str:
    # One tag at a time, which ElementTree does in C.
    parent, _, tag = path.rpartition("/")
    holder = element.find(parent) if parent else element
    return "" if holder is None else holder.findtext(tag, "").strip()


def spelling(name: str) -> str:
    """Names are typed box by box, so `Tree roots` and `tree  roots` are one class."""
    return " ".join(name.casefold().split())
