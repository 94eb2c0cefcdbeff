"""The starter model, from labelled frames to a model repository. Run it again to resume.

    python export/starter.py DATA runs/starter [--base BUNDLE]

DATA holds the folders that the model card describes. The bundle is written to `bundle` in the given
folder, and the repository to `repository`.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

from starter_data import base_frames, labelled_frames, unlabelled_frames
from starter_recipes import BASE, DINO, MIDWAY, STARTER, TEACHER

from sewerlens.cli.console import say
from sewerlens.cli.train import describe, training_progress
from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.files import staged
from sewerlens.datasets.dataset import Dataset
from sewerlens.exporting.repository import export_repository
from sewerlens.training.checkpoint import load_checkpoint, save_checkpoint
from sewerlens.training.distillation import Teacher
from sewerlens.training.loop import StepReport
from sewerlens.training.recipe import Recipe
from sewerlens.training.run import run_training
from sewerlens.training.train import checkpoint_for, pack_checkpoint, train


def parse_arguments(description: str) -> argparse.Namespace:
    """`data`, `folder` and `base`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--base", type=Path, help="the first stage's bundle, which wants a GPU")
    return parser.parse_args()


def base_model(arguments: argparse.Namespace) -> Bundle:
    """Seven classes from one set of frames, learned from a DINOv2 teacher."""
    out = arguments.base or arguments.folder / "base"
    if not (arguments.base or out.exists()):
        dataset = base_frames(arguments.data, arguments.folder)
        dino = fit(dataset, DINO, arguments.folder / "dino")
        with training_progress() as show:
            describe(train(dataset, BASE, out, None, show, say, Teacher.open(dino)))
    return Bundle.open(out)


def thinned(dataset: Dataset, step: int) -> Dataset:
    """With fewer `val` frames, where they only show progress."""
    return replace(dataset, splits=dataset.splits | {"val": dataset.split("val")[::step]})


def fit(
    dataset: Dataset,
    recipe: Recipe,
    out: Path,
    parent: Bundle | None = None,
    teacher: Teacher | None = None,
    midway: Path | None = None,
) -> Path:
    """Train to the recipe's end, and return the checkpoint. `midway` gets an earlier one."""
    checkpoint = checkpoint_for(out)
    with training_progress() as show:

        def on_step(step: StepReport) -> None:
            show(step)
            if midway and step.progress >= MIDWAY and not midway.exists():
                with staged(midway) as draft:
                    shutil.copyfile(checkpoint, draft)

        run_training(thinned(dataset, 8), recipe, checkpoint, parent, on_step, teacher)
    return checkpoint


def averaged(first: Path, second: Path, out: Path) -> Path:
    """A checkpoint with the mean of two's weights, to be packed."""
    (state, tensors), (_, others) = load_checkpoint(first), load_checkpoint(second)
    means = {
        name: tensor.lerp(others[name], 0.5) if tensor.is_floating_point() else tensor
        for name, tensor in tensors.items()
        if name.startswith("average.")
    }
    save_checkpoint(out, state, means)
    return out


def main() -> None:
    """Train a teacher on the partial labels, and then the starter on those that it fills in."""
    arguments = parse_arguments("Train and export the starter model.")
    teacher, starter = arguments.folder / "teacher", arguments.folder / "bundle"
    base = base_model(arguments)
    dataset = labelled_frames(arguments.data, arguments.folder)
    if not teacher.exists():
        pack_checkpoint(fit(dataset, TEACHER, teacher, base), thinned(dataset, 4), teacher, say)
    if not starter.exists():
        frames = dataset.split("train") + unlabelled_frames(arguments.data, len(dataset.classes))
        everything = replace(dataset, splits=dataset.splits | {"train": frames})
        midway, mean = (checkpoint_for(arguments.folder / name) for name in ("midway", "mean"))
        teachers = Bundle.open(teacher), Teacher.open(base.folder)
        last = fit(everything, STARTER, starter, *teachers, midway)
        # By its end, the run fits its own cameras too well.
        describe(pack_checkpoint(averaged(last, midway, mean), dataset, starter, say, BASE.canvas))
    export_repository({DEFAULT_MODEL_NAME: Bundle.open(starter)}, arguments.folder / "repository")


if __name__ == "__main__":
    main()
