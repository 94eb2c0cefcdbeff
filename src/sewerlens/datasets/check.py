"""Finds what would spoil training or flatter a score, beyond what reading a dataset finds."""

from dataclasses import dataclass
from pathlib import Path

from sewerlens.datasets.dataset import UNSPLIT, Dataset
from sewerlens.datasets.groups import connected, copy_links, links_by, videos
from sewerlens.datasets.loading import OnProgress, unseen


@dataclass(frozen=True)
class Findings:
    """`leaks` has a (split, image) from each split, for each picture that is in several."""

    leaks: list[list[tuple[str, Path]]]
    notes: list[str]


def check_dataset(dataset: Dataset, on_progress: OnProgress = unseen) -> Findings:
    """Decode every image, and compare the splits.

    Raises:
        DatasetError: Naming the unreadable images.
    """
    split_at, frames = zip(*dataset.placed_frames(), strict=True)

    def across_splits(groups: list[list[int]]) -> list[list[tuple[str, Path]]]:
        examples = ({split_at[at]: frames[at].path for at in group} for group in groups)
        return [list(one.items()) for one in examples if len(one.keys() - {UNSPLIT}) > 1]

    copies = connected(len(frames), copy_links(frames, on_progress))
    notes = missing_classes(dataset)
    if repeated := [group for group in copies if len(group) > 1]:
        first, second = (frames[at].path for at in repeated[0][:2])
        count = sum(map(len, repeated)) - len(repeated)
        notes.append(f"{count} frame(s) are near-copies of another, such as {second} of {first}")
    if shared := across_splits(connected(len(frames), links_by(videos(dataset)))):
        example = " and ".join(str(path) for _, path in shared[0])
        notes.append(f"by their names, {len(shared)} video(s) are in two splits, as in {example}")
    return Findings(across_splits(copies), notes)


def missing_classes(dataset: Dataset) -> list[str]:
    """A note for each split that lacks some class."""
    notes = []
    for split, frames in dataset.splits.items():
        present = {class_id for frame in frames for class_id in frame.shown}
        if absent := [name for at, name in enumerate(dataset.classes) if at not in present]:
            notes.append(f"{split}: no box of {', '.join(absent)}")
    return notes
