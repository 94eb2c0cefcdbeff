"""Brings datasets to another list of classes, without taking an unknown class for an absent one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sewerlens.core.catalogue import match_classes, meaning_of
from sewerlens.datasets.dataset import Dataset, Frame


def renumbered(frames: Sequence[Frame], new_ids: Mapping[int, int]) -> list[Frame]:
    """The frames with each class id replaced. `new_ids` has every class of their dataset."""
    table = np.array([new_ids[class_id] for class_id in range(len(new_ids))], np.int32)
    return [
        replace(
            frame,
            class_ids=table[frame.class_ids],
            unknown=frozenset(new_ids[class_id] for class_id in frame.unknown),
            tags=tuple(frozenset(new_ids[class_id] for class_id in tag) for tag in frame.tags),
        )
        for frame in frames
    ]


def in_model_order(
    frames: Sequence[Frame], classes: Sequence[str], labels: Sequence[str]
) -> tuple[list[Frame], tuple[str, ...]]:
    """The frames with a model's class ids, and the classes that it lacks, which follow its own."""
    new_ids = match_classes(classes, labels)
    lacking = [class_id for class_id in range(len(classes)) if class_id not in new_ids]
    new_ids |= {class_id: new_id for new_id, class_id in enumerate(lacking, len(labels))}
    return renumbered(frames, new_ids), tuple(classes[class_id] for class_id in lacking)


def with_classes(dataset: Dataset, classes: Sequence[str]) -> Dataset:
    """The dataset with `classes` first, in their order. Those that it lacks are unknown in it."""
    own = {meaning_of(name): name for name in dataset.classes}
    leading = [
        name if name in dataset.classes else own.get(meaning_of(name), name) for name in classes
    ]
    merged = tuple(dict.fromkeys([*leading, *dataset.classes]))
    new_ids = dict(enumerate(map(merged.index, dataset.classes)))
    added = frozenset(range(len(merged))) - set(new_ids.values())
    splits = {
        split: [
            replace(frame, unknown=frame.unknown | added) for frame in renumbered(frames, new_ids)
        ]
        for split, frames in dataset.splits.items()
    }
    return replace(dataset, classes=merged, splits=splits)


def combine(datasets: Sequence[Dataset]) -> Dataset:
    """One dataset with the frames and classes of all."""
    first, *others = datasets
    for other in others:
        other = with_classes(other, first.classes)
        first = with_classes(first, other.classes)
        splits = {
            split: first.splits.get(split, []) + other.splits.get(split, [])
            for split in first.splits | other.splits
        }
        first = replace(first, splits=splits, notes=first.notes + other.notes)
    return first
