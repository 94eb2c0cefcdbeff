"""The training loop: steps, validation and checkpoints, until the schedule ends."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch
from torch.utils.data import DataLoader

from sewerlens.core.canvas import Canvas
from sewerlens.core.cores import usable_cores
from sewerlens.datasets.dataset import Dataset
from sewerlens.metrics.direct import Measured, measure_network
from sewerlens.training import schedule
from sewerlens.training.batches import Batches
from sewerlens.training.checkpoint import CurvePoint, RunState, save_checkpoint
from sewerlens.training.learner import Learner

_SECONDS_BETWEEN_CHECKPOINTS = 60
_VALIDATIONS = 10
_CURVE_POINTS = 100
_MAX_LOADERS = 12


@dataclass(frozen=True)
class StepReport:
    """Where a run stands after a step. `measured` is set if it was then validated."""

    progress: float
    epochs: float
    loss: float
    measured: Measured | None


def fit(
    learner: Learner,
    state: RunState,
    dataset: Dataset,
    checkpoint: Path,
    on_step: Callable[[StepReport], None],
) -> RunState:
    """Train on from `state`, keeping `checkpoint` up to date, and return the final state."""
    recipe = state.recipe
    batches, val = Batches(dataset.split("train"), recipe), dataset.split("val")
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
    loader = DataLoader(
        batches,
        None,
        sampler=keys(),
        num_workers=loaders,
        pin_memory=on_gpu,
        worker_init_fn=_use_one_thread,
    )
    saved_at = time.monotonic()
    started = saved_at - state.seconds
    losses = []
    for batch in loader:
        before = done_at(state.steps)
        rate = schedule.learning_rate(recipe, before)
        # Seeded by step, so that dropout in a backbone is the same after a resume.
        torch.manual_seed(recipe.seed + state.steps)
        losses.append(loss := learner.step(batch, rate, state.steps))
        now = time.monotonic()
        state = state.model_copy(update={"steps": state.steps + 1, "seconds": now - started})
        done, epochs = done_at(state.steps), state.steps / batches.steps_per_epoch
        measured = None
        if int(done * _VALIDATIONS) > int(before * _VALIDATIONS):
            measured = measure_network(
                learner.detect, val, state.classes, canvas, recipe.iou_threshold, recipe.min_score
            )
        if measured or int(done * _CURVE_POINTS) > int(before * _CURVE_POINTS):
            accuracy = measured and measured.accuracy
            point = CurvePoint(
                epoch=epochs,
                seconds=state.seconds,
                loss=statistics.fmean(losses),
                learning_rate=rate,
                **(accuracy.model_dump(include={"map50", "map50_95"}) if accuracy else {}),
            )
            state = state.model_copy(update={"curves": (*state.curves, point)})
            losses.clear()
        if measured or now - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
            save_checkpoint(checkpoint, state, learner.tensors())
            saved_at = now
        on_step(StepReport(done, epochs, loss, measured))
        if done >= 1:
            break
    return state


def _use_one_thread(_: int) -> None:
    cv2.setNumThreads(0)
