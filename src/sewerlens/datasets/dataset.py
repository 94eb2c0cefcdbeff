"""A labelled dataset, whatever format it was read from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sewerlens.core.errors import DatasetError

SPLITS = ("train", "val", "test")
# The one split of a dataset that has not been divided yet.
UNSPLIT = "all"

# A model need not find a box that is not plain, and is not blamed if it does. Training takes a
# doubtful one, which only a teacher makes, as a place where its class is unknown.
PLAIN, DIFFICULT, CROWD, DOUBTFUL = range(4)

# The class of something that has no box; or several, if it is not known which of them it is.
Tag = frozenset[int]


@dataclass(frozen=True, eq=False)
class Frame:
    """An image and its boxes. A class with no box is absent, unless it is `unknown` or tagged.

    Attributes:
        xyxy: [N, 4] corners as fractions of the upright image's width and height.
        class_ids: [N] positions in the dataset's class list.
        kinds: [N] of PLAIN, DIFFICULT, CROWD or DOUBTFUL; all PLAIN if left out.
        part: The name of the dataset's part that holds it, if any.
        unknown: The ids of the classes that nobody looked for in it.
        tags: What it is known to show somewhere.
        pipe: Where it was taken, if its dataset says so.
    """

    path: Path
    xyxy: NDArray[np.float32]
    class_ids: NDArray[np.int32]
    kinds: NDArray[np.int8] = field(default_factory=lambda: np.zeros(0, np.int8))
    part: str = ""
    unknown: frozenset[int] = frozenset()
    tags: tuple[Tag, ...] = ()
    pipe: str = ""

    @classmethod
    def unboxed(cls, path: Path, tags: tuple[Tag, ...] = (), pipe: str = "") -> "Frame":
        """A frame with no boxes."""
        return cls(path, np.zeros((0, 4), np.float32), np.zeros(0, np.int32), tags=tags, pipe=pipe)

    def __post_init__(self) -> None:
        if not len(self.kinds):
            object.__setattr__(self, "kinds", np.full(len(self.class_ids), PLAIN, np.int8))

    @property
    def tagged(self) -> frozenset[int]:
        """The classes of all its tags."""
        return frozenset().union(*self.tags)

    @property
    def shown(self) -> frozenset[int]:
        """The classes that have a box or a tag."""
        return self.tagged.union(self.class_ids.tolist())

    @property
    def possible(self) -> frozenset[int]:
        """The classes that may be anywhere in it, outside every box too."""
        return self.unknown | self.tagged

    def take(self, rows: NDArray[np.bool_]) -> "Frame":
        """The same frame with only those boxes."""
        return replace(
            self, xyxy=self.xyxy[rows], class_ids=self.class_ids[rows], kinds=self.kinds[rows]
        )

    def xyxy_in(self, width: float, height: float) -> NDArray[np.float32]:
        """The boxes in pixels of the image at that size."""
        return self.xyxy * np.array((width, height, width, height), np.float32)


@dataclass(frozen=True)
class Dataset:
    """Class names, frames by split, and notes on what was left out or corrected in reading."""

    source: Path
    classes: tuple[str, ...]
    splits: dict[str, list[Frame]]
    notes: list[str] = field(default_factory=list)

    @property
    def frames(self) -> list[Frame]:
        """The frames of every split."""
        return [frame for frames in self.splits.values() for frame in frames]

    def with_each_frame(self, change: Callable[[Frame], Frame]) -> "Dataset":
        """The same splits, with every frame changed."""
        splits = {split: list(map(change, frames)) for split, frames in self.splits.items()}
        return replace(self, splits=splits)

    def placed_frames(self) -> list[tuple[str, Frame]]:
        """`frames`, which must not be empty, each with its split."""
        placed = [(split, frame) for split, frames in self.splits.items() for frame in frames]
        if not placed:
            raise DatasetError(f"{self.source}: no labelled frames")
        return placed

    def split(self, name: str) -> list[Frame]:
        """The frames of a split, which must have some."""
        frames = self.splits.get(standard_split_name(name))
        if not frames:
            present = ", ".join(split for split, held in self.splits.items() if held) or "none"
            hint = "; `sewerlens dataset split` makes splits" if UNSPLIT in self.splits else ""
            raise DatasetError(
                f"{self.source}: no labelled '{name}' frames (splits: {present}){hint}"
            )
        return frames


def standard_split_name(name: str) -> str:
    """One name for the split that tools call `val`, `valid` or `validation`."""
    return "val" if name in ("valid", "validation") else name


def raise_faults(faults: Iterable[str], shown: int = 10) -> None:
    """Report a dataset's faults together, so that one round of edits can fix them."""
    lines = list(faults)
    if len(lines) > shown:
        lines[shown:] = [f"and {len(lines) - shown} more"]
    if lines:
        raise DatasetError("\n".join(lines))
