"""What the starter learns from an operator's codes alone, over five folds that are split by pipe.

python export/coded_folds.py DATA WORK [--epochs 10]

After a kill, the same command goes on.
"""

import argparse
from pathlib import Path

from starter_data import OPERATORS_CODES, coded_stills, real_frames, tagged_defective

from sewerlens.cli.console import say
from sewerlens.cli.evaluation_tables import mean_ap50
from sewerlens.cli.tables import print_table
from sewerlens.client.client import Client
from sewerlens.core.bundle import Bundle
from sewerlens.datasets.dataset import UNSPLIT, Dataset
from sewerlens.datasets.split import make_folds
from sewerlens.detection.connect import connect_all
from sewerlens.detection.evaluate import evaluate
from sewerlens.training.defaults import make_recipe
from sewerlens.training.train import train


def coded_folds(data: Path) -> list[Dataset]:
    """Each still is held back in one of them, with the rest of its pipe."""
    classes = tuple(name for names in OPERATORS_CODES.values() for name in names)
    return make_folds(Dataset(data, classes, {UNSPLIT: coded_stills(data, classes)}), 5)


def named(client: Client, fold: Dataset) -> int:
    """How many held-back stills are flagged, and under the operator's name."""
    result = evaluate(client, fold.split("val"), fold.classes)
    return result.top_scores.at(result.threshold).defective_named


def on_other_cameras(client: Client, data: Path) -> tuple[str, str, str]:
    """The stills have no sound frame, so false alarms are counted on the starter's `val` frames."""
    dataset = real_frames(data)
    frames = tagged_defective(data, dataset.split("val"), len(dataset.classes))
    result = evaluate(client, frames, (*dataset.classes, "unboxed defect"))
    found = result.top_scores.at(result.threshold)
    return (
        f"{found.sound_flagged} of {found.sound}",
        f"{found.defective_named} of {found.defective}",
        mean_ap50(result, result.averaged),
    )


def main() -> None:
    """Each fold is trained as `sewerlens train --from starter` would, and measured in Triton."""
    parser = argparse.ArgumentParser(description="Learn from an operator's codes, in five folds.")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--epochs", type=int, default=10)
    arguments = parser.parse_args()
    starter, folds = Bundle.open(), coded_folds(arguments.data)
    bundles = [arguments.work / f"fold-{number}" for number in range(1, len(folds) + 1)]
    for fold, out in zip(folds, bundles, strict=True):
        if not out.exists():
            train(fold, make_recipe(parent=starter, epochs=arguments.epochs), out, starter, say=say)

    rows = []
    with connect_all(None, [starter.folder, *bundles], []) as (before, *tuned):
        for fold, out, after in zip(folds, bundles, tuned, strict=True):
            counts = len(fold.split("val")), named(before, fold), named(after, fold)
            served = after.manifest.precision
            rows.append((out.name, served, *counts, *on_other_cameras(after, arguments.data)))
        totals = (sum(row[column] for row in rows) for column in (2, 3, 4))
        rows.append(("all", "", *totals, "", "", ""))
        rows.append(("starter", "int8", "", "", "", *on_other_cameras(before, arguments.data)))
    other_cameras = ("other cameras: sound flagged", "defective named", "mAP50")
    print_table(("", "served in", "stills", "named before", "after", *other_cameras), rows)


if __name__ == "__main__":
    main()
