"""Starts a training run, or takes up the one that a checkpoint holds."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import torch

from sewerlens.core.bundle import Bundle
from sewerlens.core.errors import DatasetError, TrainingError, UsageError
from sewerlens.datasets.dataset import Dataset
from sewerlens.datasets.loading import check_images
from sewerlens.networks.registry import build_network
from sewerlens.training.checkpoint import RunState, load_checkpoint
from sewerlens.training.finetune import take_weights
from sewerlens.training.learner import Learner
from sewerlens.training.loop import StepReport, fit
from sewerlens.training.recipe import Recipe

# How long to train and what to write in the manifest may change between a kill and the resume.
_FREE_ON_RESUME = {"epochs", "minutes", "min_score", "provenance"}


def run_training(
    dataset: Dataset,
    recipe: Recipe,
    checkpoint: Path,
    parent: Bundle | None = None,
    on_step: Callable[[StepReport], None] = lambda report: None,
) -> RunState:
    """Train until the recipe's schedule ends, on a GPU if there is one.

    Args:
        dataset: With `train` and `val` splits.
        recipe: The settings.
        checkpoint: Where the run is kept. If it exists, the run goes on from there.
        parent: A bundle of the same architecture to fine-tune.
        on_step: Called after each step.
    """
    for split in ("train", "val"):
        if not any(len(frame.class_ids) for frame in dataset.split(split)):
            raise DatasetError(f"{dataset.source}: the '{split}' frames have no labelled box")
    check_images(dataset.split("train") + dataset.split("val"))
    if parent:
        if parent.manifest.architecture != recipe.architecture:
            raise UsageError(f"{parent.folder} holds another network than the one asked for")
        provenance = recipe.provenance.inherit(parent.manifest.provenance)
        recipe = recipe.model_copy(update={"provenance": provenance})
    state = RunState(
        recipe=recipe,
        classes=dataset.classes,
        frames_digest=_digest(dataset),
        parent_model_id=parent.manifest.model_id if parent else None,
    )

    resuming = checkpoint.exists()
    torch.manual_seed(recipe.seed)
    network = build_network(
        recipe.architecture, len(dataset.classes), pretrained=not (parent or resuming)
    )
    multiple = network.canvas_multiple
    smallest = min(recipe.canvas) + min(0, *recipe.canvas_steps) * multiple
    if any(side % multiple for side in recipe.canvas) or smallest < multiple:
        raise UsageError(f"the canvas's sides must be positive multiples of {multiple}")
    if parent:
        take_weights(network, dataset.classes, parent)
    learner = Learner(network, recipe, torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    if resuming:
        saved, tensors = load_checkpoint(checkpoint)
        _check_same_run(saved, state, checkpoint)
        learner.restore(tensors)
        state = state.model_copy(update={"steps": saved.steps, "seconds": saved.seconds})
    return fit(learner, state, dataset, checkpoint, on_step)


def _digest(dataset: Dataset) -> str:
    digest = hashlib.sha256()
    for frame in dataset.split("train"):
        digest.update(
            bytes(Path(frame.path.name)) + frame.xyxy.tobytes() + frame.class_ids.tobytes()
        )
    return digest.hexdigest()


def _check_same_run(saved: RunState, wanted: RunState, checkpoint: Path) -> None:
    def settings(state: RunState) -> dict[str, object]:
        return state.recipe.model_dump(exclude=_FREE_ON_RESUME) | {
            "classes": state.classes,
            "training frames": state.frames_digest,
            "starting bundle": state.parent_model_id,
        }

    before, now = settings(saved), settings(wanted)
    if changed := [name for name in now if before[name] != now[name]]:
        raise TrainingError(
            f"{checkpoint} is from a run that differs in {', '.join(changed)}; "
            "delete it to start again, or choose another output"
        )
