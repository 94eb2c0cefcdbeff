"""What the starter learns from an operator's codes, over five folds that are split by pipe.

python export/coded_folds.py DATA WORK [--epochs 4] [--sound 0]

After a kill, the same command goes on.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from starter_data import OPERATORS_CODES, coded_stills, real_frames, tagged_defective

from sewerlens.cli.tables import print_table
from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.catalogue import kind_of
from sewerlens.datasets.classes import with_classes
from sewerlens.datasets.dataset import UNSPLIT, Dataset, Frame
from sewerlens.datasets.split import make_folds
from sewerlens.metrics.direct import run_network, with_kinds
from sewerlens.metrics.flagging import Flagged, TopScores
from sewerlens.metrics.outcome import Outcome
from sewerlens.networks.candidates import Candidates
from sewerlens.training.defaults import make_recipe
from sewerlens.training.distillation import Teacher
from sewerlens.training.run import run_training

CLASSES = tuple(name for names in OPERATORS_CODES.values() for name in names)


def coded_folds(data: Path, labels: Sequence[str], sound: list[Frame]) -> list[Dataset]:
    """Each still is held back in one of them, with the rest of its pipe. All train on `sound`."""
    stills = Dataset(data, CLASSES, {UNSPLIT: coded_stills(data, CLASSES)})
    folds = (
        replace(fold, splits=fold.splits | {"train": fold.split("train") + sound})
        for fold in make_folds(stills, 5)
    )
    return [with_classes(fold, [*CLASSES, *labels]) for fold in folds]


def sound_frames(data: Path, split: str) -> list[Frame]:
    """The stills have none, so these are from the starter's own frames, of other cameras."""
    dataset = real_frames(data)
    defects = {at for at, name in enumerate(dataset.classes) if kind_of(name) == "defect"}
    return [
        Frame.unboxed(frame.path)
        for frame in tagged_defective(data, dataset.split(split), len(dataset.classes))
        if not frame.tags and defects.isdisjoint(frame.shown | frame.unknown)
    ]


def outcomes_of(model: Teacher, frames: list[Frame], starter: Bundle) -> list[Outcome]:
    """In PyTorch and FP32. The frames' class ids are the model's."""
    manifest = starter.manifest
    run, canvas = Candidates(model.network.eval()).run, Canvas(*manifest.canvas, manifest.resize)
    return with_kinds(run_network(run, frames, canvas, manifest.iou_threshold), model.classes)


def at_false_alarms(scores: TopScores, most: int) -> Flagged:
    """At the lowest threshold that flags no more than that many sound frames."""
    first_unwanted = np.float32(np.sort(scores.sound)[::-1][most])
    return scores.at(float(np.nextafter(first_unwanted, np.float32(1))))


def main() -> None:
    """Each fold is trained as `sewerlens train --from starter` would."""
    parser = argparse.ArgumentParser(description="Learn from an operator's codes, in five folds.")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--sound", type=int, default=0, help="sound frames to train on as well")
    arguments = parser.parse_args()
    starter, sound = Bundle.open(), sound_frames(arguments.data, "val")
    pool = sound_frames(arguments.data, "train")
    taught = [pool[at] for at in np.random.default_rng(0).permutation(len(pool))[: arguments.sound]]
    recipe, threshold = (
        make_recipe(parent=starter, epochs=arguments.epochs),
        starter.manifest.min_score,
    )
    old = Teacher.open(starter.folder)
    old_on_sound = outcomes_of(old, sound, starter)
    rows = []
    for number, fold in enumerate(coded_folds(arguments.data, old.classes, taught), 1):
        checkpoint = arguments.work / f"fold-{number}.checkpoint.safetensors"
        # Validation only draws the curves, so one frame will do.
        brief = replace(fold, splits=fold.splits | {"val": fold.split("val")[:1]})
        run_training(brief, recipe, checkpoint, starter)
        old_on_stills = outcomes_of(old, with_classes(fold, old.classes).split("val"), starter)
        before = TopScores(old_on_stills + old_on_sound).at(threshold)
        scores = TopScores(
            outcomes_of(Teacher.open(checkpoint), fold.split("val") + sound, starter)
        )
        after, level = scores.at(threshold), at_false_alarms(scores, before.sound_flagged)
        counts = [
            f"{getattr(before, name)} to {getattr(after, name)}"
            for name in ("defective_named", "defective_flagged", "sound_flagged")
        ]
        rows.append((number, after.defective, *counts, level.defective_named))
        print(*rows[-1], sep=", ", flush=True)
    alarms = f"flagged of {len(sound)} sound"
    print_table(("fold", "stills", "named", "flagged", alarms, "named at equal alarms"), rows)


if __name__ == "__main__":
    main()
