"""Reads a dataset's text files and its images' headers."""

from pathlib import Path
from typing import Any

import yaml
from PIL import ExifTags, Image

from sewerlens.core.decoding import Size
from sewerlens.core.errors import DatasetError
from sewerlens.datasets.loading import load_image

CLASS_LIST = "classes.txt"


def read_text(path: Path) -> str:
    """A dataset's text file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatasetError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror}") from error


def read_yaml(path: Path) -> Any:
    """Every value stays text, so that classes named `no` or `01` keep their names."""
    try:
        return yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise DatasetError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from error


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, stripped."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def find_class_list(folder: Path) -> Path | None:
    """The file of class names that LabelImg, Label Studio or Darknet leaves, if there is one."""
    for pattern in (CLASS_LIST, "obj.names", f"*/{CLASS_LIST}", f"*/*/{CLASS_LIST}"):
        if found := sorted(folder.glob(pattern)):
            if len(set(map(read_class_list, found))) > 1:
                raise DatasetError(f"{folder}: the files {pattern} list different classes")
            return found[0]
    return None


def read_class_list(path: Path) -> tuple[str, ...]:
    """One name a line."""
    names = read_lines(path)
    if not names or len(set(names)) < len(names):
        raise DatasetError(f"{path}: expected each class's name once, on a line of its own")
    return tuple(names)


def upright_size(path: Path) -> Size:
    """Width and height as displayed, without decoding the image where its header tells."""
    try:
        with Image.open(path, formats=("JPEG", "PNG", "BMP", "WEBP")) as image:
            # PNG's own method would decode every pixel to look for a tag behind them.
            turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if turned else image.size
    except Exception:  # The decoder reads the other formats, and names the cause of a failure.
        return load_image(path).size
