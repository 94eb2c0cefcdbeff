"""What the starter learns from an operator's codes alone, over five folds that are split by pipe.

python export/coded_folds.py DATA WORK [--epochs 8]

After a kill, the same command goes on.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from starter_data import OPERATORS_CODES, coded_stills, real_frames, tagged_defective

from sewerlens.cli.tables import print_table
from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.catalogue import kind_of
from sewerlens.datasets.classes import with_classes
from sewerlens.datasets.dataset import UNSPLIT, Dataset, Frame
from sewerlens.datasets.split import make_folds
from sewerlens.metrics.direct import measure_network
from sewerlens.metrics.flagging import Flagged
from sewerlens.networks.candidates import Candidates
from sewerlens.training.defaults import make_recipe
from sewerlens.training.distillation import Teacher
from sewerlens.training.run import run_training

FIGURES = ("defective_named", "defective_flagged", "sound_flagged")


def coded_folds(data: Path, labels: Sequence[str]) -> list[Dataset]:
    """Each still is held back in one of them, with the rest of its pipe."""
    classes = tuple(name for names in OPERATORS_CODES.values() for name in names)
    stills = Dataset(data, classes, {UNSPLIT: coded_stills(data, classes)})
    return [with_classes(fold, [*classes, *labels]) for fold in make_folds(stills, 5)]


def sound_frames(data: Path) -> list[Frame]:
    """The stills have none, so these are the starter's own `val` frames, from other cameras."""
    dataset = real_frames(data)
    defects = {at for at, name in enumerate(dataset.classes) if kind_of(name) == "defect"}
    return [
        Frame.unboxed(frame.path)
        for frame in tagged_defective(data, dataset.split("val"), len(dataset.classes))
        if not frame.tags and defects.isdisjoint(frame.shown | frame.unknown)
    ]


def flagged(model: Teacher, fold: Dataset, sound: list[Frame], starter: Bundle) -> Flagged:
    """In PyTorch, at the starter's threshold, which `train` keeps for such a dataset."""
    manifest, frames = starter.manifest, with_classes(fold, model.classes).split("val") + sound
    run, canvas = Candidates(model.network.eval()).run, Canvas(*manifest.canvas, manifest.resize)
    return measure_network(
        run, frames, model.classes, canvas, manifest.iou_threshold, manifest.min_score
    ).flagged


def main() -> None:
    """Each fold is trained as `sewerlens train --from starter` would."""
    parser = argparse.ArgumentParser(description="Learn from an operator's codes, in five folds.")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--epochs", type=int, default=8)
    arguments = parser.parse_args()
    starter, sound = Bundle.open(), sound_frames(arguments.data)
    recipe = make_recipe(parent=starter, epochs=arguments.epochs)
    rows = []
    for number, fold in enumerate(coded_folds(arguments.data, starter.manifest.labels), 1):
        checkpoint = arguments.work / f"fold-{number}.checkpoint.safetensors"
        run_training(fold, recipe, checkpoint, starter)
        before, after = (
            flagged(Teacher.open(model), fold, sound, starter)
            for model in (starter.folder, checkpoint)
        )
        changes = (f"{getattr(before, name)} to {getattr(after, name)}" for name in FIGURES)
        rows.append((number, after.defective, *changes))
        print(*rows[-1], sep=", ", flush=True)
    print_table(("fold", "stills", "named", "flagged", f"flagged of {len(sound)} sound"), rows)


if __name__ == "__main__":
    main()
