"""Training and packing as a user asks for them: a dataset in, a bundle out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.errors import DatasetError
from sewerlens.datasets.classes import with_classes
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.packing.pack import UNMEASURED_MIN_SCORE, Trained, check_free, pack
from sewerlens.training.checkpoint import load_network
from sewerlens.training.curves import write_curves
from sewerlens.training.distillation import Teacher
from sewerlens.training.loop import StepReport
from sewerlens.training.recipe import Recipe
from sewerlens.training.run import run_training

_CHECKPOINT_SUFFIX = ".checkpoint.safetensors"


def checkpoint_for(out: Path) -> Path:
    """Where the run that makes `out` is kept: beside it, since a bundle never changes."""
    out = out.absolute()
    return out.with_name(out.name + _CHECKPOINT_SUFFIX)


def bundle_for(checkpoint: Path) -> Path:
    """The bundle that a run was to make."""
    return checkpoint.with_name(checkpoint.name.removesuffix(_CHECKPOINT_SUFFIX))


def train(
    dataset: Dataset,
    recipe: Recipe,
    out: Path,
    parent: Bundle | None = None,
    on_step: Callable[[StepReport], None] = lambda report: None,
    say: Callable[[str], None] = lambda message: None,
    teacher: Teacher | None = None,
    *,
    keep_classes: bool = True,
) -> Bundle:
    """Train, from `parent` if given, and pack the result. After a kill, the same call resumes.

    With `keep_classes`, the parent's classes that the dataset lacks follow the dataset's own.
    """
    check_free(out)
    if parent and keep_classes:
        own = len(dataset.classes)
        dataset = _extended(dataset, parent.manifest.labels)
        if kept := dataset.classes[own:]:
            say(f"Keeping the classes that the dataset lacks: {', '.join(kept)}")
    if parent and all(map(_has_only_tags, dataset.split("train"))):
        say(
            "Every training frame has a defect and no box, so the model will learn to flag sound "
            "pipe too; add frames of sound pipe"
        )
    if recipe.min_score is None and all(map(_has_only_tags, dataset.split("val"))):
        min_score = parent.manifest.min_score if parent else UNMEASURED_MIN_SCORE
        recipe = recipe.model_copy(update={"min_score": min_score})
        say(f"The threshold stays at {min_score:g}, since no 'val' frame is sound or has a box")
    checkpoint = checkpoint_for(out)
    if checkpoint.exists():
        say(f"Resuming from {checkpoint}")
    preview = Path(f"{out.absolute()}.batches.png")
    state = run_training(dataset, recipe, checkpoint, parent, on_step, teacher, preview)
    write_curves(state.curves, Path(f"{out.absolute()}.curves"))
    return pack_checkpoint(checkpoint, dataset, out, say)


def pack_checkpoint(
    checkpoint: Path,
    dataset: Dataset,
    out: Path,
    say: Callable[[str], None] = lambda message: None,
    canvas: tuple[int, int] | None = None,
) -> Bundle:
    """Pack the averaged weights of a run, finished or not, for its own canvas or another."""
    state, network = load_network(checkpoint)
    dataset = _extended(dataset, state.classes)
    if state.classes != dataset.classes:
        raise DatasetError(
            f"{dataset.source}: the checkpoint's classes are {', '.join(state.classes)}"
        )
    recipe = state.recipe
    canvas = canvas or recipe.canvas
    network.check_canvas(*canvas)
    trained = Trained(
        network,
        recipe.architecture,
        state.classes,
        Canvas(*canvas, recipe.resize),
        recipe.min_score,
        recipe.iou_threshold,
        recipe.provenance,
    )
    return pack(trained, dataset, out, say)


def _has_only_tags(frame: Frame) -> bool:
    """Such a frame cannot show a false alarm, so the lowest threshold would seem the best."""
    return bool(frame.tags) and not len(frame.class_ids)


def _extended(dataset: Dataset, classes: Sequence[str]) -> Dataset:
    """With those classes after its own. The `val` frames that were sound stay so."""
    extended = with_classes(dataset, [*dataset.classes, *classes])
    return replace(extended, splits=dataset.splits | {"train": extended.splits.get("train", [])})
