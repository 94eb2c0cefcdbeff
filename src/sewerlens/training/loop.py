"""The training loop: steps, validation and checkpoints, until the schedule ends."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from sewerlens.core.canvas import Canvas
from sewerlens.core.cores import usable_cores
from sewerlens.core.manifest import Accuracy
from sewerlens.datasets.dataset import Dataset
from sewerlens.metrics.direct import score_network
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.detector import Detector
from sewerlens.training import schedule
from sewerlens.training.batches import Batches
from sewerlens.training.checkpoint import RunState, save_checkpoint
from sewerlens.training.learner import Learner

_SECONDS_BETWEEN_CHECKPOINTS = 60
_VALIDATIONS = 10
_MAX_LOADERS = 8


@dataclass(frozen=True)
class StepReport:
    """Where a run stands after a step. `accuracy` is set if `average` was then validated."""

    progress: float
    epochs: float
    loss: float
    accuracy: Accuracy | None
    average: Detector


def fit(
    learner: Learner,
    state: RunState,
    dataset: Dataset,
    checkpoint: Path,
    on_step: Callable[[StepReport], None],
) -> RunState:
    """Train on from `state`, keeping `checkpoint` up to date, and return the final state."""
    recipe = state.recipe
    batches = Batches(dataset.split("train"), recipe, learner.network.canvas_multiple)
    canvas = Canvas(*recipe.canvas, recipe.resize)

    def done_at(steps: int) -> float:
        return schedule.progress(recipe, steps / batches.steps_per_epoch, state.seconds)

    def keys() -> Iterator[tuple[int, bool]]:
        for step in itertools.count(state.steps):
            yield step, done_at(step) >= 1 - recipe.finish

    if done_at(state.steps) >= 1:
        return state
    # On a CPU the network needs every core, and augmentation is a small share of a step.
    on_gpu = next(learner.network.parameters()).is_cuda
    loaders = min(_MAX_LOADERS, usable_cores() - 1) if on_gpu else 0
    loader = DataLoader(batches, None, sampler=keys(), num_workers=loaders, pin_memory=on_gpu)
    saved_at = time.monotonic()
    started = saved_at - state.seconds
    for batch in loader:
        before = done_at(state.steps)
        # Seeded by step, so that dropout in a backbone is the same after a resume.
        torch.manual_seed(recipe.seed + state.steps)
        loss = learner.step(batch, schedule.learning_rate(recipe, before), state.steps)
        now = time.monotonic()
        state = state.model_copy(update={"steps": state.steps + 1, "seconds": now - started})
        done = done_at(state.steps)
        validating = int(done * _VALIDATIONS) > int(before * _VALIDATIONS)
        if validating or now - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
            save_checkpoint(checkpoint, state, learner.tensors())
            saved_at = now
        accuracy = None
        if validating:
            run = Candidates(learner.average).run
            accuracy = score_network(
                run, dataset.split("val"), state.classes, canvas, recipe.iou_threshold
            )
        on_step(
            StepReport(done, state.steps / batches.steps_per_epoch, loss, accuracy, learner.average)
        )
        if done >= 1:
            break
    return state
