"""A dataset's statistics as pictures, after S-BIRD's figures 8 to 16."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from sewerlens.datasets.plotting import panels
from sewerlens.datasets.stats import Census

_GRID = 64
_MOST_PANELS = 19


def write_figures(whole: Census, splits: dict[str, Census], out: Path) -> None:
    """Five pictures. Those with a panel for each class show the commonest classes."""
    with panels(out / "class_balance.png", size=(7, 1.6 + 0.35 * len(whole.classes))) as [axes]:
        _draw_balance(whole, splits, axes)

    with panels(out / "sizes.png", 2, (5, 4)) as [frames, boxes]:
        sizes, counts = np.unique(whole.sizes, axis=0, return_counts=True)
        frames.scatter(sizes[:, 0], sizes[:, 1], s=15 + 500 * counts / counts.max(), alpha=0.6)
        frames.set(xlim=(0, sizes.max() * 1.15), ylim=(0, sizes.max() * 1.15))
        frames.set(title="Frames (dot area: how many)", xlabel="Width", ylabel="Height")
        boxes.plot(*whole.box_sizes.T, ".", markersize=3, alpha=0.3)
        boxes.set(title="Boxes, in pixels", xlabel="Width", ylabel="Height")

    with panels(out / "aspect_ratios.png", 2, (5, 3.6)) as both:
        things = {"Frames": whole.sizes, "Boxes": whole.box_sizes}
        for axes, (name, sides) in zip(both, things.items(), strict=True):
            ratios = np.log2(sides[:, 0] / sides[:, 1]).clip(-3, 3)
            axes.hist(ratios, np.linspace(-3.05, 3.05, 62).tolist())
            axes.set_xticks(range(-3, 4), ["1:8", "1:4", "1:2", "1:1", "2:1", "4:1", "8:1"])
            axes.set(xlabel="Width to height", ylabel=name)

    totals = whole.counts.sum(axis=0)
    shown = sorted(at for at in np.argsort(-totals)[:_MOST_PANELS] if totals[at])
    views = [("All classes", whole.xyxy, whole.counts.sum(axis=1))]
    views += [
        (whole.classes[at], whole.xyxy[whole.class_ids == at], whole.counts[:, at]) for at in shown
    ]
    with panels(out / "heat_maps.png", len(views), (3.4, 2.8)) as every:
        for axes, (name, xyxy, _) in zip(every, views, strict=True):
            image = axes.imshow(coverage(xyxy), vmin=0)
            axes.figure.colorbar(
                image, label="Boxes over this spot", ticks=MaxNLocator(5, integer=True)
            )
            axes.set(title=name, xticks=[], yticks=[])
    with panels(out / "objects_per_frame.png", len(views), (3.4, 2.8)) as every:
        for axes, (name, _, per_frame) in zip(every, views, strict=True):
            # Frames without a class would dwarf the rest of its panel.
            counted = per_frame if axes is every[0] else per_frame[per_frame > 0]
            axes.bar(*np.unique(counted, return_counts=True))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.set(title=name, xlabel="Boxes in a frame", ylabel="Frames")


def coverage(xyxy: NDArray[np.float32]) -> NDArray[np.int64]:
    """[rows, columns] how many of the boxes reach into each cell of a grid over the frame."""
    x1, y1 = np.floor(xyxy[:, :2] * _GRID).astype(int).T
    x2, y2 = np.ceil(xyxy[:, 2:] * _GRID).astype(int).T
    corners = np.zeros((_GRID + 1, _GRID + 1), np.int64)
    for rows, columns, sign in ((y1, x1, 1), (y1, x2, -1), (y2, x1, -1), (y2, x2, 1)):
        np.add.at(corners, (rows, columns), sign)
    return corners.cumsum(axis=0).cumsum(axis=1)[:-1, :-1]


def _draw_balance(whole: Census, splits: dict[str, Census], axes: Axes) -> None:
    rows = np.arange(len(whole.classes))
    left = np.zeros(len(rows), int)
    for split, census in splits.items():
        boxes = census.counts.sum(axis=0)
        bars = axes.barh(rows, boxes, left=left, label=f"{split}: {len(census.sizes)} frames")
        left = left + boxes
    axes.bar_label(bars, left.tolist(), padding=3)
    axes.set_yticks(rows, whole.classes)
    axes.invert_yaxis()
    axes.set(xlabel="Boxes", xlim=(0, max(1, left.max(initial=0)) * 1.12))
    axes.figure.legend(loc="outside upper center", ncols=len(splits), frameon=False)
