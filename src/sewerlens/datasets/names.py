"""What a frame's file name says about where it came from."""

import re
from collections.abc import Collection
from pathlib import Path

from sewerlens.core.catalogue import look_up, meaning_of
from sewerlens.datasets.layout import is_kind_folder, split_named

AUGMENTED = ".aug"

_ROBOFLOW = re.compile(r"(_(jpe?g|png|bmp|webp))?\.rf\.[0-9a-zA-Z]+$", re.IGNORECASE)
_OURS = re.compile(rf"{re.escape(AUGMENTED)}\d+$")
_FRAME_NUMBER = re.compile(
    r"(.*?)(?:[\s_.-]+(?:f|fr|frame)?[\s_.-]*|f|frame)?(?<!\d)\d+(?:\.\d+)?s?"
)
_COUNTERS = re.compile(r"(img|image|dsc[fn]?|photo|pic|picture|frame|f|screenshot|sound|normal)?")


def is_augmented(path: Path) -> bool:
    """Whether `dataset augment` made this image."""
    return bool(_OURS.search(path.stem))


def original_of(path: Path) -> str:
    """The name less the marks that Roboflow and `dataset augment` put on their copies."""
    return _ROBOFLOW.sub("", _OURS.sub("", path.stem))


def video_of(path: Path, classes: Collection[str], folder_counts: bool) -> str | None:
    """`survey_7` for `survey_7_frame_0042.jpg`, or its folder for `survey_7/0042.jpg`.

    A counter such as `IMG_0042`, or a class's name such as `grease_42`, names no video.
    """

    def is_telling(name: str) -> bool:
        is_class = look_up(name) or meaning_of(name) in map(meaning_of, classes)
        is_plain = is_kind_folder(name) or _COUNTERS.fullmatch(name.casefold())
        return not (is_class or is_plain or split_named(re.sub(r"[\W_]", "", name)))

    numbered = _FRAME_NUMBER.fullmatch(original_of(path))
    if not numbered:
        return None
    if is_telling(numbered[1]):
        return numbered[1]
    folder = next((one for one in path.parents if not is_kind_folder(one.name)), path.parent)
    return str(folder) if folder_counts and is_telling(folder.name) else None
