"""How a frame's tags are stored: as boxes around the whole picture, named like `roots (no box)`.

Every format and labelling tool keeps those, and none takes such a frame for sound pipe.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sewerlens.core.catalogue import meaning_of
from sewerlens.datasets.dataset import PLAIN, Dataset, Frame, Tag

_SUFFIX = "(no box)"
_STORED_NAME = re.compile(r"(.+?)[\s_]*\(no[\s_]box\)", re.IGNORECASE)
_OR = re.compile(r"\s+or\s+", re.IGNORECASE)


def tag_name(tag: Tag, classes: Sequence[str]) -> str:
    """Such as `roots`, or `crack or rupture`."""
    return " or ".join(classes[class_id] for class_id in sorted(tag))


def parse_tag(text: str, classes: list[str]) -> Tag:
    """The opposite of `tag_name`. A name that is new is appended to `classes`."""

    def class_id(name: str) -> int:
        meanings = list(map(meaning_of, classes))
        if meaning_of(name) in meanings:
            return classes.index(name) if name in classes else meanings.index(meaning_of(name))
        classes.append(name)
        return len(classes) - 1

    return frozenset(map(class_id, [text] if text in classes else _OR.split(text)))


def tags_from_boxes(dataset: Dataset) -> Dataset:
    """The dataset as it is meant, from the dataset as it is stored."""
    stored = [_STORED_NAME.fullmatch(name) for name in dataset.classes]
    if not any(stored):
        return dataset
    is_real = np.array([not named for named in stored])
    classes = [name for name, real in zip(dataset.classes, is_real, strict=True) if real]
    tags = {at: parse_tag(named[1], classes) for at, named in enumerate(stored) if named}
    new_ids = (np.cumsum(is_real) - 1).astype(np.int32)

    def meant(frame: Frame) -> Frame:
        boxed = frame.take(is_real[frame.class_ids])
        class_ids = new_ids[boxed.class_ids]
        shown = dict.fromkeys(tags[at] for at in frame.class_ids.tolist() if at in tags)
        # Someone who draws the real box need not delete the tag.
        left = tuple(tag for tag in shown if tag.isdisjoint(class_ids.tolist()))
        return replace(boxed, class_ids=class_ids, tags=left)

    return replace(dataset.with_each_frame(meant), classes=tuple(classes))


def tags_as_boxes(dataset: Dataset) -> Dataset:
    """The dataset as it is stored."""
    tags = sorted({tag for frame in dataset.frames for tag in frame.tags}, key=sorted)
    class_ids = {tag: at for at, tag in enumerate(tags, len(dataset.classes))}

    def stored(frame: Frame) -> Frame:
        count = len(frame.tags)
        return replace(
            frame,
            xyxy=np.vstack((frame.xyxy, np.tile(np.array((0, 0, 1, 1), np.float32), (count, 1)))),
            class_ids=np.array([*frame.class_ids, *map(class_ids.get, frame.tags)], np.int32),
            kinds=np.append(frame.kinds, np.full(count, PLAIN, np.int8)),
            tags=(),
        )

    names = (f"{tag_name(tag, dataset.classes)} {_SUFFIX}" for tag in tags)
    return replace(dataset.with_each_frame(stored), classes=(*dataset.classes, *names))
