"""Starts a training run, or takes up the one that a checkpoint holds."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from sewerlens.core.bundle import Bundle
from sewerlens.core.errors import DatasetError, TrainingError, UsageError
from sewerlens.core.manifest import Provenance
from sewerlens.datasets.dataset import Dataset
from sewerlens.datasets.loading import check_images
from sewerlens.networks.registry import build_network
from sewerlens.training.batches import Batches
from sewerlens.training.checkpoint import RunState, load_checkpoint
from sewerlens.training.distillation import Teacher
from sewerlens.training.filling import fill_in
from sewerlens.training.finetune import take_weights
from sewerlens.training.learner import Learner
from sewerlens.training.loop import StepReport, fit
from sewerlens.training.preview import write_preview
from sewerlens.training.pruning import prune_from
from sewerlens.training.recipe import Recipe

# How long to train and what to write in the manifest may change between a kill and the resume.
_FREE_ON_RESUME = {"epochs", "minutes", "min_score", "provenance", "filling"}
_PROGRESS = ("steps", "seconds", "curves")


def run_training(
    dataset: Dataset,
    recipe: Recipe,
    checkpoint: Path,
    parent: Bundle | None = None,
    on_step: Callable[[StepReport], None] = lambda report: None,
    teacher: Teacher | None = None,
    preview: Path | None = None,
) -> RunState:
    """Train until the recipe's schedule ends, on a GPU if there is one.

    Args:
        dataset: With `train` and `val` splits.
        recipe: The settings.
        checkpoint: Where the run is kept. If it exists, the run goes on from there.
        parent: A bundle of the same architecture to fine-tune, or of an unpruned one to prune.
        on_step: Called after each step.
        teacher: A larger network to learn from as well. Its classes are the dataset's first.
        preview: Where to save a picture of the first batches.
    """
    for split in ("train", "val"):
        if not any(frame.shown for frame in dataset.split(split)):
            raise DatasetError(
                f"{dataset.source}: the '{split}' frames have no labelled box or class"
            )
    if not (parent or teacher or any(len(frame.class_ids) for frame in dataset.split("train"))):
        raise DatasetError(
            f"{dataset.source}: a new network cannot learn what a box is from classes alone; "
            "add frames with boxes, or fine-tune a model with --from"
        )
    check_images(dataset.split("train") + dataset.split("val"))
    if parent:
        unpruned = recipe.architecture.model_copy(update={"thinning": 1})
        if parent.manifest.architecture not in (recipe.architecture, unpruned):
            raise UsageError(f"{parent.folder} holds another network than the one asked for")
        recipe = _owing(recipe, parent.manifest.provenance)
    if teacher:
        if teacher.classes != dataset.classes[: len(teacher.classes)]:
            raise UsageError(f"the teacher's classes are {', '.join(teacher.classes)}")
        recipe = _owing(recipe, teacher.provenance)
    state = RunState(
        recipe=recipe,
        classes=dataset.classes,
        frames_digest=_digest(dataset),
        parent_model_id=parent.manifest.model_id if parent else None,
        teacher_digest=teacher.digest if teacher else None,
    )

    resuming = checkpoint.exists()
    torch.manual_seed(recipe.seed)
    network = build_network(
        recipe.architecture, len(dataset.classes), pretrained=not (parent or resuming)
    )
    for steps in (0, *recipe.canvas_steps):
        network.check_canvas(*recipe.canvas_grown_by(steps))
    if parent and parent.manifest.architecture == recipe.architecture:
        take_weights(network, dataset.classes, parent)
    elif parent and (recipe.filling or not resuming):
        prune_from(network, parent, dataset, recipe)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    learner = Learner(network, recipe, device, teacher.network if teacher else None)
    if parent and recipe.filling:
        frames = fill_in(
            dataset.split("train"), dataset.classes, learner.detect, parent.manifest, recipe.filling
        )
        dataset = replace(dataset, splits=dataset.splits | {"train": frames})
    if resuming:
        saved, tensors = load_checkpoint(checkpoint)
        _check_same_run(saved, state, checkpoint)
        learner.restore(tensors)
        state = state.model_copy(update={name: getattr(saved, name) for name in _PROGRESS})
    if preview:
        write_preview(Batches(dataset.split("train"), recipe), dataset.classes, preview)
    return fit(learner, state, dataset, checkpoint, on_step)


def _owing(recipe: Recipe, source: Provenance) -> Recipe:
    return recipe.model_copy(update={"provenance": recipe.provenance.inherit(source)})


def _digest(dataset: Dataset) -> str:
    digest = hashlib.sha256()
    for frame in dataset.split("train"):
        digest.update(
            bytes(Path(frame.path.name)) + frame.xyxy.tobytes() + frame.class_ids.tobytes()
        )
        for class_ids in (frame.unknown, *frame.tags):
            digest.update(np.array(sorted(class_ids), np.int32).tobytes())
    return digest.hexdigest()


def _check_same_run(saved: RunState, wanted: RunState, checkpoint: Path) -> None:
    def settings(state: RunState) -> dict[str, object]:
        return state.recipe.model_dump(exclude=_FREE_ON_RESUME) | {
            "classes": state.classes,
            "training frames": state.frames_digest,
            "starting bundle": state.parent_model_id,
            "teacher": state.teacher_digest,
        }

    before, now = settings(saved), settings(wanted)
    if changed := [name for name in now if before[name] != now[name]]:
        raise TrainingError(
            f"{checkpoint} is from a run that differs in {', '.join(changed)}; "
            "delete it to start again, or choose another output"
        )
