"""A run's loss, learning rate and validation accuracy, as a table and as a picture."""

import csv
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from sewerlens.core.files import staged
from sewerlens.training.checkpoint import CurvePoint

_PANELS = {
    "Training loss": {"loss": "loss"},
    "Learning rate": {"learning_rate": "rate"},
    "Validation accuracy": {"map50": "mAP50", "map50_95": "mAP50-95"},
}


def write_curves(points: Sequence[CurvePoint], stem: Path) -> None:
    """Write `stem` with `.csv` and with `.png` after it."""
    rows = [point.model_dump() for point in points]
    with staged(Path(f"{stem}.csv")) as draft, draft.open("w", newline="") as file:
        table = csv.DictWriter(file, list(CurvePoint.model_fields))
        table.writeheader()
        table.writerows(rows)

    figure = Figure((12, 3.6), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, 3), _PANELS.items(), strict=True):
        for column, label in lines.items():
            known = [row for row in rows if row[column] is not None]
            values = [row["epoch"] for row in known], [row[column] for row in known]
            axes.plot(*values, marker="o" if len(lines) > 1 else "", label=label)
        axes.set(title=title, xlabel="Epoch", xlim=(0, None), ylim=(0, None))
        axes.grid(alpha=0.3)
        if len(lines) > 1:
            axes.legend()
    with staged(Path(f"{stem}.png")) as draft:
        figure.savefig(draft)
