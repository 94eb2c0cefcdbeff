"""An evaluation's curves and confusion matrix as pictures."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from sewerlens.datasets.plotting import panels
from sewerlens.metrics.evaluation import Evaluation


def write_figures(evaluation: Evaluation, out: Path) -> None:
    """`flagged.png`, `confusion.png`, and `precision_recall.png` if any class has an AP."""
    with panels(out / "flagged.png") as [axes]:
        _draw_flagged(evaluation, axes)
    height, width = evaluation.confusion[2].shape
    with panels(out / "confusion.png", size=(3.5 + 0.5 * width, 2.2 + 0.45 * height)) as [axes]:
        _draw_confusion(evaluation, axes)
    curves = out / "precision_recall.png"
    curves.unlink(missing_ok=True)
    if evaluation.curves:
        with panels(curves, size=(8, 4.6)) as [axes]:
            _draw_curves(evaluation, axes)


def _draw_curves(evaluation: Evaluation, axes: Axes) -> None:
    for name, curve in evaluation.curves.items():
        [line] = axes.plot(curve.recall, curve.precision, label=f" {name}: {curve.all_point:.3f}")
        shown = np.flatnonzero(curve.scores >= np.float32(evaluation.threshold))[-1:]
        axes.plot(curve.recall[shown], curve.precision[shown], "o", color=line.get_color())
    axes.set(xlim=(0, 1.01), ylim=(0, 1.01), xlabel="Recall", ylabel="Precision")
    axes.set_title(f"At IoU 0.5; dots mark the threshold of {evaluation.threshold:g}")
    axes.legend(title="VOC AP", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.grid(alpha=0.3)


def _draw_flagged(evaluation: Evaluation, axes: Axes) -> None:
    top = evaluation.top_scores
    thresholds = np.linspace(min(evaluation.min_score, evaluation.threshold), 1, 200)
    for name, scores, colour in (("defective", top.defective, "C0"), ("sound", top.sound, "C1")):
        if len(scores):
            shares = 1 - np.searchsorted(np.sort(scores), thresholds) / len(scores)
            axes.plot(thresholds, shares, colour, label=f"{len(scores)} {name} frames")
    label = f"threshold {evaluation.threshold:g}"
    axes.axvline(evaluation.threshold, color="grey", linestyle="--", label=label)
    axes.set(xlim=(0, 1), ylim=(-0.01, 1.01), xlabel="Threshold", ylabel="Frames flagged")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    axes.grid(alpha=0.3)


def _draw_confusion(evaluation: Evaluation, axes: Axes) -> None:
    labelled, found, boxes = evaluation.confusion
    shares = boxes / np.maximum(boxes.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, column in np.argwhere(boxes):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, boxes[row, column], ha="center", va="center", color=colour)
    axes.set_xticks(range(len(found)), found, rotation=40, ha="right")
    axes.set_yticks(range(len(labelled)), labelled)
    title = f"Boxes at score {evaluation.threshold:g}, IoU 0.5"
    axes.set(xlabel="Found as", ylabel="Labelled as", title=title)
