"""Gathers what a reader finds into a dataset, and counts what had to be corrected."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from sewerlens.datasets.boxes import Box
from sewerlens.datasets.dataset import (
    SPLITS,
    UNSPLIT,
    Dataset,
    Frame,
    raise_faults,
    standard_split_name,
)

_ROUNDING = 1e-3

_UNLABELLED = "left out {} image(s) with no label file, such as {}; empty labels mark sound pipe"
_CLIPPED = "clipped {} box(es) that reach outside the image, such as in {}"
_NO_AREA = "left out {} box(es) with no area, such as in {}"
_TWICE = "{} image(s) have both XML and TXT labels, such as {}; read the "
_RESCALED = "scaled the boxes of {} image(s) that were labelled at another size, such as {}"


class Collector:
    """Keeps the frames of the `wanted` splits, or of all. Frames in no split are always kept."""

    def __init__(self, wanted: Collection[str] | None) -> None:
        self._wanted = {UNSPLIT, *map(standard_split_name, SPLITS if wanted is None else wanted)}
        self._splits: dict[str, list[Frame]] = {}
        self._cases: dict[tuple[str, str], list[Path]] = defaultdict(list)
        self.faults: list[str] = []

    def wants(self, split: str) -> bool:
        """Whether to read that split."""
        return split in self._wanted

    def open(self, split: str) -> list[Frame]:
        """Record that a split exists, even if it stays empty."""
        return self._splits.setdefault(split, [])

    def add(self, split: str, image: Path, boxes: Iterable[Box], rescaled: bool = False) -> None:
        """A labelled image. Its boxes are clipped, and repeats and stray clicks left out."""
        kept = []
        for box in dict.fromkeys(boxes):
            x1, y1, x2, y2 = xyxy = tuple(min(max(value, 0), 1) for value in box.xyxy)
            if min(box.xyxy) < -_ROUNDING or max(box.xyxy) > 1 + _ROUNDING:
                self._cases[split, _CLIPPED].append(image)
            if x2 > x1 and y2 > y1:
                kept.append((*xyxy, box.class_id, box.kind))
            else:
                self._cases[split, _NO_AREA].append(image)
        if rescaled:
            self._cases[split, _RESCALED].append(image)
        table = np.array(kept, np.float32).reshape(-1, 6)
        self.open(split).append(
            Frame(
                image,
                table[:, :4].copy(),
                table[:, 4].astype(np.int32),
                table[:, 5].astype(np.int8),
            )
        )

    def add_unlabelled(self, split: str, image: Path) -> None:
        """An image that nobody is known to have looked at, so that it is not sound pipe."""
        if self.wants(split):
            self._cases[split, _UNLABELLED].append(image)

    def note_second_labels(self, split: str, image: Path, kept: str) -> None:
        """An image that has labels in two formats, of which `kept` was read."""
        self._cases[split, _TWICE + kept].append(image)

    def dataset(self, source: Path, classes: Sequence[str]) -> Dataset:
        """The result, unless there were faults."""
        raise_faults(self.faults)
        notes = [
            f"{split}: {text.format(len(images), images[0])}"
            for (split, text), images in self._cases.items()
        ]
        splits = {name: self._splits[name] for name in (*SPLITS, UNSPLIT) if name in self._splits}
        if len(splits) > 1 and splits.get(UNSPLIT):
            strays = splits[UNSPLIT]
            notes.append(f"{len(strays)} frame(s) are in no split, such as {strays[0].path}")
        return Dataset(source, tuple(classes), splits, notes)
