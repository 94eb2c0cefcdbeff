"""Divides a dataset, keeping a video's frames and near-copies together and classes in balance."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sewerlens.core.errors import DatasetError, UsageError
from sewerlens.datasets.check import missing_classes
from sewerlens.datasets.dataset import SPLITS, Dataset, Frame
from sewerlens.datasets.groups import connected, copy_links, links_by, videos
from sewerlens.datasets.loading import OnProgress, unseen
from sewerlens.datasets.names import is_augmented

# A part with less of its share than this is not worth keeping whole videos for.
_LEAST_OF_SHARE = 1 / 3


def split_dataset(
    dataset: Dataset,
    ratios: Sequence[float] = (8, 1, 1),
    seed: int = 0,
    video_pattern: str | None = None,
    on_progress: OnProgress = unseen,
) -> Dataset:
    """All the frames, whatever their splits were, as train, val and perhaps test. Writes nothing.

    Args:
        ratios: Two or three numbers, such as (8, 1, 1) or (70, 20, 10).
        video_pattern: A regular expression whose first group, in a frame's path, is its video.
    """
    if len(ratios) not in (2, 3) or not all(0 <= one < math.inf for one in ratios) or not ratios[0]:
        raise UsageError("give ratios for train, val and perhaps test, such as 8:1:1 or 70/20/10")
    wanted = {name: ratio for name, ratio in zip(SPLITS, ratios, strict=False) if ratio}
    parts, notes = _divide(dataset, list(wanted.values()), seed, video_pattern, on_progress)
    return _with_splits(dataset, dict(zip(wanted, parts, strict=True)), notes)


def make_folds(
    dataset: Dataset,
    count: int,
    seed: int = 0,
    video_pattern: str | None = None,
    on_progress: OnProgress = unseen,
) -> list[Dataset]:
    """`count` datasets for cross-validation; each frame is in the val split of exactly one."""
    if not 2 <= count <= len(dataset.frames):
        raise UsageError("there must be at least two folds, and no more than there are frames")
    parts, notes = _divide(dataset, [1] * count, seed, video_pattern, on_progress)
    rests = ([frame for part in parts if part is not val for frame in part] for val in parts)
    return [
        _with_splits(dataset, {"train": train, "val": val}, notes)
        for train, val in zip(rests, parts, strict=True)
    ]


def _with_splits(dataset: Dataset, splits: dict[str, list[Frame]], notes: list[str]) -> Dataset:
    divided = replace(dataset, splits=splits)
    return replace(divided, notes=notes + missing_classes(divided))


def _divide(
    dataset: Dataset, ratios: list[float], seed: int, pattern: str | None, on_progress: OnProgress
) -> tuple[list[list[Frame]], list[str]]:
    frames = list({frame.path: frame for frame in dataset.frames}.values())
    if augmented := next((frame.path for frame in frames if is_augmented(frame.path)), None):
        raise DatasetError(f"{augmented} mixes several frames; split first, and then augment")
    if len(frames) < len(dataset.frames):
        dataset = replace(dataset, splits={"": frames})
    shares = np.array(ratios) / sum(ratios)
    # A column for each class, then one for sound pipe, and one that counts every frame.
    contents = np.zeros((len(frames), len(dataset.classes) + 2))
    for row, frame in zip(contents, frames, strict=True):
        row[sorted(frame.shown)], row[-2], row[-1] = 1, not frame.shown, 1

    names, copies, notes = videos(dataset, pattern), copy_links(frames, on_progress), []
    parts = _assign(connected(len(frames), copies + links_by(names)), contents, shares, seed)
    sizes = np.array([len(part) for part in parts])
    is_guessed = pattern is None and any(names) and not any(frame.pipe for frame in frames)
    if is_guessed and (sizes < _LEAST_OF_SHARE * shares * len(frames)).any():
        stretches = _stretches(names, max(1, round(shares.min() * len(frames) / 2)))
        parts = _assign(
            connected(len(frames), copies + links_by(stretches)), contents, shares, seed
        )
        notes.append(
            "the names show too few videos to keep whole, so long ones were cut into stretches; "
            "scores on these splits will be higher than on another survey"
        )
    elif any(frame.pipe for frame in frames):
        notes.append(f"kept the frames of each of {len(set(names) - {None})} pipe(s) together")
    elif any(names):
        notes.append(f"by their names, took frames to be from {len(set(names) - {None})} video(s)")
    if not all(parts):
        raise DatasetError(
            f"{dataset.source}: too few separate videos or pictures to make {len(parts)} parts"
        )
    return [[frames[at] for at in sorted(part)] for part in parts], notes


def _stretches(names: list[str | None], length: int) -> list[tuple[str, int] | None]:
    seen: Counter[str | None] = Counter()
    keys = []
    for name in names:
        keys.append((name, seen[name] // length) if name else None)
        seen[name] += 1
    return keys


def _assign(
    groups: list[list[int]], contents: NDArray[np.float64], shares: NDArray[np.float64], seed: int
) -> list[list[int]]:
    """Largest group first, each to the part with room that most lacks what the group holds."""
    totals = contents.sum(axis=0)
    targets = np.maximum(shares[:, None] * totals, 1e-9)
    room = np.maximum(np.diff(np.round(np.cumsum(shares) * len(contents)), prepend=0), 1)
    held = np.zeros_like(targets)
    loads = [contents[group].sum(axis=0) for group in groups]
    # Rare classes go early, while every part still has room for its share of them.
    rarity = [totals[load > 0].min() for load in loads]
    shuffled = np.random.default_rng(seed).permutation(len(groups)).tolist()
    parts: list[list[int]] = [[] for _ in shares]
    for done, at in enumerate(sorted(shuffled, key=lambda at: (-len(groups[at]), rarity[at]))):
        cost = (loads[at] * (2 * held + loads[at]) / targets).sum(axis=1)
        empty, fits = held[:, -1] == 0, held[:, -1] + len(groups[at]) <= room
        allowed = empty if empty.sum() >= len(groups) - done else fits
        part = int(np.where(allowed | ~allowed.any(), cost, np.inf).argmin())
        held[part] += loads[at]
        parts[part] += groups[at]
    return parts
