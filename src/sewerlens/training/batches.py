"""Training batches. Each depends only on the seed and its step, so a resumed run sees the same."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from sewerlens.core.canvas import Canvas
from sewerlens.datasets.dataset import Frame
from sewerlens.networks.detector import Targets
from sewerlens.training.augment import Sample, augmented
from sewerlens.training.locating import Tags
from sewerlens.training.recipe import Recipe


class Batch(NamedTuple):
    """UINT8 `canvases` [B, H, W, 3], their boxes and `tags`, and where a class is `unknown`.

    A teacher, if there is one, is asked about the canvases that are `taught` [B].
    """

    canvases: Tensor
    targets: Targets
    unknown: Targets
    taught: Tensor
    finishing: bool
    tags: Tags


class Batches(Dataset[Batch]):
    """Indexed by (step, finishing)."""

    def __init__(self, frames: Sequence[Frame], recipe: Recipe) -> None:
        self._frames = balanced(frames, recipe.balance)
        self._recipe = recipe
        self._taught = [frame for frame in self._frames if self._is_taught(frame)]
        self.steps_per_epoch = -(-len(self._frames) // recipe.batch_size)

    def __getitem__(self, key: tuple[int, bool]) -> Batch:
        step, finishing = key
        samples = self.samples(step, finishing)
        return Batch(
            torch.from_numpy(np.stack([sample.pixels for sample in samples])),
            _targets([sample.take(~sample.unknown & ~sample.is_tag) for sample in samples]),
            _targets([sample.take(sample.unknown) for sample in samples]),
            torch.tensor(list(map(self._is_taught, self._frames_of(step)))),
            finishing,
            Tags.of(samples),
        )

    def samples(self, step: int, finishing: bool) -> list[Sample]:
        """That step's frames, augmented."""
        recipe = self._recipe
        rng = np.random.default_rng((recipe.seed, 1, step))
        settings, growth = recipe.augmentation, int(rng.choice(recipe.canvas_steps))
        if finishing:
            single = settings.model_copy(update={"mosaic": 0.0, "mixup": 0.0})
            settings, growth = recipe.finish_augmentation or single, 0
        canvas = Canvas(*recipe.canvas_grown_by(growth), recipe.resize)
        return [
            augmented(
                frame,
                self._taught if self._is_taught(frame) else self._frames,
                canvas,
                settings,
                rng,
            )
            for frame in self._frames_of(step)
        ]

    def _frames_of(self, step: int) -> list[Frame]:
        size = self._recipe.batch_size
        epoch, position = divmod(step, self.steps_per_epoch)
        order = np.random.default_rng((self._recipe.seed, 0, epoch)).permutation(len(self._frames))
        # The last batch wraps around, since batch normalisation does badly on a few frames.
        return [
            self._frames[at] for at in order.take(np.arange(size) + position * size, mode="wrap")
        ]

    def _is_taught(self, frame: Frame) -> bool:
        parts = self._recipe.distillation.parts
        return not parts or frame.part in parts


def balanced(frames: Sequence[Frame], balance: float) -> list[Frame]:
    """With the frames of small parts repeated: not at all at 0, and to equal shares at 1."""
    sizes = Counter(frame.part for frame in frames)
    repeats = {part: round((max(sizes.values()) / size) ** balance) for part, size in sizes.items()}
    return [frame for frame in frames for _ in range(repeats[frame.part])]


def _targets(samples: Sequence[Sample]) -> Targets:
    return Targets.stack(
        [(torch.from_numpy(sample.xyxy), torch.from_numpy(sample.class_ids)) for sample in samples]
    )
