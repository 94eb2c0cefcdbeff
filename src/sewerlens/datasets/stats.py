"""A dataset's figures, as in S-BIRD's tables 2 to 4."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sewerlens.datasets.dataset import PLAIN, Dataset, Frame
from sewerlens.datasets.files import upright_size
from sewerlens.datasets.loading import OnProgress, for_each, unseen

# COCO's limits between small, medium and large boxes, in square pixels.
_BOX_AREAS = (0, 32**2, 96**2, math.inf)


@dataclass(frozen=True, eq=False)
class Census:
    """Some frames and their boxes as arrays.

    Attributes:
        sizes: [frames, 2] width and height.
        counts: [frames, classes] boxes.
        xyxy: [boxes, 4] in fractions of the frame.
        class_ids: [boxes].
        box_sizes: [boxes, 2] width and height in pixels.
        optional: How many boxes are difficult or crowds.
        tagged: [frames, classes] whether a class is there with no box.
    """

    classes: tuple[str, ...]
    sizes: NDArray[np.int64]
    counts: NDArray[np.int64]
    xyxy: NDArray[np.float32]
    class_ids: NDArray[np.int32]
    box_sizes: NDArray[np.float64]
    optional: int
    tagged: NDArray[np.bool_]

    def to_dict(self) -> dict[str, Any]:
        """What `dataset stats --json` prints for a split."""
        per_frame = self.counts.sum(axis=1)
        width, height = self.sizes.mean(axis=0).tolist()
        areas = np.histogram(self.box_sizes.prod(axis=1), _BOX_AREAS)[0].tolist()
        return {
            "frames": len(self.sizes),
            "sound_frames": int(((per_frame == 0) & ~self.tagged.any(axis=1)).sum()),
            "tagged_frames": int(self.tagged.any(axis=1).sum()),
            "boxes": len(self.xyxy),
            "difficult_or_crowd": self.optional,
            "boxes_per_frame": float(per_frame.mean()),
            "frames_by_box_count": np.bincount(per_frame).tolist(),
            "box_sizes": dict(zip(("small", "medium", "large"), areas, strict=True)),
            "mean_size": [width, height],
            "megapixels": float(self.sizes.prod(axis=1).mean() / 1e6),
            "aspect_ratio": width / height,
            "diagonal": math.hypot(width, height),
            "diagonal_degrees": math.degrees(math.atan2(height, width)),
            "sizes": dict(Counter(f"{w}x{h}" for w, h in self.sizes.tolist()).most_common()),
            "classes": {
                name: {"boxes": int(column.sum()), "frames": int(((column > 0) | tags).sum())}
                for name, column, tags in zip(
                    self.classes, self.counts.T, self.tagged.T, strict=True
                )
            },
        }


def take_census(
    dataset: Dataset, on_progress: OnProgress = unseen
) -> tuple[Census, dict[str, Census]]:
    """Of the whole dataset, and of each split that has frames. Only images' headers are read."""
    splits, frames = zip(*dataset.placed_frames(), strict=True)
    sizes = np.array(for_each(frames, lambda frame: upright_size(frame.path), on_progress))
    return _census(dataset.classes, frames, sizes), {
        split: _census(dataset.classes, held, sizes[np.array(splits) == split])
        for split, held in dataset.splits.items()
        if held
    }


def _census(classes: tuple[str, ...], frames: Sequence[Frame], sizes: NDArray[np.int64]) -> Census:
    xyxy = np.concatenate([frame.xyxy for frame in frames])
    class_ids = np.concatenate([frame.class_ids for frame in frames])
    frame_ids = np.repeat(np.arange(len(frames)), [len(frame.xyxy) for frame in frames])
    counts = np.zeros((len(frames), len(classes)), np.int64)
    np.add.at(counts, (frame_ids, class_ids), 1)
    box_sizes = (xyxy[:, 2:] - xyxy[:, :2]).astype(float) * sizes[frame_ids]
    optional = int((np.concatenate([frame.kinds for frame in frames]) != PLAIN).sum())
    tagged = np.zeros(counts.shape, bool)
    for row, frame in zip(tagged, frames, strict=True):
        row[sorted(frame.tagged)] = True
    return Census(classes, sizes, counts, xyxy, class_ids, box_sizes, optional, tagged)
