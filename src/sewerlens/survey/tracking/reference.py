"""What is ordinary in one run, by that run's own statistics."""

import bisect
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sewerlens.core.decoding import Array
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.tracking.tracks import Sighting, Track

_HIGHEST_CELLS = 5
_FEWEST_VIEWS = 15
# A pipe grows dirtier or cleaner along its length, so its level is a median of this many views.
_LEVEL_VIEWS = 61
_ORDINARY_SPREADS = 2
_ROUNDS = 5
# Of the level. In a very even pipe, the faintest stain would otherwise stand out.
_LEAST_SPREAD = 0.05
# In a view of this pipe, only a few cells reach the level.
_ELSEWHERE_SHARE = 0.2


@dataclass(frozen=True)
class Reference:
    """A run's `views`, which are its frames that have a `novelty`, and how far each stands out.

    A view's score is the mean of its most novel cells.

    Attributes:
        levels: For each view, the usual score in that part of the pipe.
        spread: The standard deviation of the ordinary views about their levels.
        heights: For each view, how many spreads its score is above its level.
        peak: A view stands out if it has this height,
        support: and the one before or after it has this. A passing joint gives a lone peak.
    """

    views: list[ScannedFrame]
    levels: Array
    spread: float
    heights: Array
    peak: float = 2.5
    support: float = 1.0

    @classmethod
    def of(cls, frames: Iterable[ScannedFrame]) -> "Reference | None":
        """From one run's frames; None if too few of them are views."""
        views = [frame for frame in frames if frame.novelty is not None and frame.novelty.any()]
        if len(views) < _FEWEST_VIEWS:
            return None
        scores = np.array([_score(np.asarray(view.novelty)) for view in views])
        # An operator turns the camera to what is not ordinary.
        driving = np.flatnonzero([view.centre is not None for view in views])
        if len(driving) < max(_FEWEST_VIEWS, len(views) / 3):
            driving = np.arange(len(views))
        ordinary, spread = driving, 0.0
        for _ in range(_ROUNDS):
            mirrored = np.pad(scores[ordinary], _LEVEL_VIEWS // 2, "reflect")
            medians = np.median(sliding_window_view(mirrored, _LEVEL_VIEWS), axis=1)
            levels = np.interp(np.arange(len(views)), ordinary, medians)
            excess = scores - levels
            # Starting from the least, so that a run with many defects cannot widen it.
            measured = float(excess[ordinary].std()) if spread else 0.0
            spread = max(measured, _LEAST_SPREAD * float(np.median(levels)))
            # What is high for only a moment counts as ordinary. What lasts does not.
            lasting = np.minimum(excess, higher_neighbours(excess))
            ordinary = driving[lasting[driving] < _ORDINARY_SPREADS * spread]
        return cls(views, levels, spread, excess / spread)

    def view_at(self, time: float) -> int:
        """The position of the view that shows what the frame at `time` does, or -1."""
        return bisect.bisect_right(self.views, time, key=lambda view: view.time) - 1

    def is_elsewhere(self, time: float) -> bool:
        """Whether much of the picture then, and not just a spot, is unlike this pipe."""
        index = self.view_at(time)
        if index < 0:
            return False
        grid = np.asarray(self.views[index].novelty)
        return bool(np.count_nonzero(grid > self.levels[index]) > _ELSEWHERE_SHARE * grid.size)

    def is_plain(self, time: float) -> bool:
        """Whether the picture then is known to be like the rest of the pipe."""
        index = self.view_at(time)
        return index >= 0 and bool(self.heights[index] <= self.support)

    def stands_out(self, time: float) -> bool:
        """Whether the picture then is unlike the rest of the pipe, and for more than a moment."""
        index = self.view_at(time)
        lasting = higher_neighbours(self.heights)[index] > self.support
        return index >= 0 and bool(self.heights[index] > self.peak and lasting)

    def inner_height(self, index: int) -> float:
        """A view's height without its outermost cells, where anything is cut off and looks odd."""
        grid = np.asarray(self.views[index].novelty)
        inner = grid[1:-1, 1:-1] if min(grid.shape) > 2 else grid
        return float(_score(inner) - self.levels[index]) / self.spread

    def looks_ordinary(self, track: Track) -> bool:
        """Whether what its boxes hold is common in this pipe. Without a view of it, it is not."""
        if track.sightings[0].sample.cut:
            return False  # Separate photographs may be of any pipes.
        first_in_view = {self.view_at(seen.sample.time): seen for seen in reversed(track.sightings)}
        heights = sorted(
            (_score(cells) - self.levels[index]) / self.spread
            for index, sighting in first_in_view.items()
            if index >= 0 and (cells := _cells_in(self.views[index], sighting)).size
        )
        return bool(heights) and not (heights[-1] > self.peak and heights[-2:][0] > self.support)


def higher_neighbours(values: Array) -> Array:
    """For each value, the higher of the one before it and the one after."""
    padded = np.pad(values, 1, constant_values=-np.inf)
    return np.maximum(padded[:-2], padded[2:])


def _cells_in(view: ScannedFrame, sighting: Sighting) -> Array:
    """The novelty of the cells that its box touches, less those on a caption or glare."""
    grid, (x1, y1, x2, y2) = np.asarray(view.novelty), sighting.seen.box
    across, down = grid.shape[1] / sighting.sample.size[0], grid.shape[0] / sighting.sample.size[1]
    held = grid[int(y1 * down) : int(y2 * down) + 1, int(x1 * across) : int(x2 * across) + 1]
    return held[held > 0]


def _score(cells: Array) -> float:
    highest = np.sort(cells, None, "stable")[-_HIGHEST_CELLS:].tolist()
    return sum(highest) / len(highest)
