"""Teaches a small network from a large one, which looks at the very same augmented frames."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sewerlens.core.errors import UsageError
from sewerlens.networks.detector import Detector, LossSettings, Targets
from sewerlens.networks.yolox.head import Cells
from sewerlens.networks.yolox.loss import imitation_loss, yolox_loss
from sewerlens.training.checkpoint import RunState, load_network
from sewerlens.training.recipe import Distillation

_PROJECTOR_WIDTH = 1024


@dataclass(frozen=True)
class Teacher:
    """A finished run's averaged network, its state, and a hash of its checkpoint."""

    network: Detector
    state: RunState
    digest: str

    @classmethod
    def open(cls, checkpoint: Path) -> "Teacher":
        """Read a checkpoint."""
        state, network = load_network(checkpoint)
        with checkpoint.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(network.eval().requires_grad_(False), state, digest)


class _Tap:
    """Keeps the maps that a network's timm backbone last gave."""

    def __init__(self, network: Detector) -> None:
        body: Any = network.pretrained_body()
        if not hasattr(body, "feature_info"):
            raise UsageError("a teacher and its pupil must both be YOLOX on a timm backbone")
        self.channels: list[int] = body.feature_info.channels()
        self.maps: list[Tensor] = []
        body.register_forward_hook(lambda _, __, maps: setattr(self, "maps", maps))


class Distiller:
    """The pupil's loss. `projector` maps its features to the teacher's, and is trained with it."""

    def __init__(self, pupil: Detector, teacher: Detector, weights: Distillation) -> None:
        self._pupil_tap, self._teacher_tap = _Tap(pupil), _Tap(teacher)
        self._weights = weights
        projector = nn.Sequential(
            nn.Conv2d(sum(self._pupil_tap.channels[-2:]), _PROJECTOR_WIDTH, 1),
            nn.GELU(),
            nn.Conv2d(_PROJECTOR_WIDTH, self._teacher_tap.channels[-1], 1),
        )
        place: Any = {"device": next(pupil.parameters()).device}
        self._teacher = teacher.to(**place, memory_format=torch.channels_last)
        self.projector = projector.to(**place, memory_format=torch.channels_last)

    def consult(self, images: Tensor) -> list[Tensor]:
        """After the pupil has seen `images`: the teacher's maps, its features and the pupil's."""
        with torch.no_grad():
            maps = self._teacher(images)
        middle, coarse = self._pupil_tap.maps[-2:]
        size = middle.shape[2:]
        guessed = self.projector(torch.cat((middle, functional.interpolate(coarse, size)), dim=1))
        return [*maps, self._teacher_tap.maps[-1], guessed]

    def loss(
        self,
        maps: Sequence[Tensor],
        consulted: Sequence[Tensor],
        targets: Targets,
        settings: LossSettings,
    ) -> Tensor:
        """Against the labels, the teacher's output and the teacher's features."""
        *teacher_maps, features, guessed = consulted
        cells, teacher = Cells.from_maps(maps), Cells.from_maps(teacher_maps)
        teacher = _with_other_classes(teacher, cells, targets)
        features = functional.interpolate(features.float(), guessed.shape[2:], mode="bilinear")
        # Standardised, or a few loud channels would be all that counts.
        features = functional.batch_norm(features, None, None, training=True)
        # The teacher chooses the positive cells, so that the two terms do not pull apart.
        labels = yolox_loss(cells, targets, settings, chooser=teacher)
        return (
            self._weights.labels * labels
            + self._weights.output * imitation_loss(cells, teacher)
            + self._weights.features * functional.mse_loss(guessed.float(), features)
        )


def _with_other_classes(teacher: Cells, pupil: Cells, targets: Targets) -> Cells:
    """For a class that the teacher lacks, and inside its boxes, the pupil is left as it is."""
    taught, count = teacher.classes.shape[2], pupil.classes.shape[2]
    other = targets.cover(pupil.centres(), count)[..., taught:].any(dim=2, keepdim=True)
    either = torch.maximum(teacher.objectness, pupil.objectness.detach())
    return replace(
        teacher,
        offsets=torch.where(other, pupil.offsets.detach(), teacher.offsets),
        objectness=torch.where(other, either, teacher.objectness),
        classes=torch.cat((teacher.classes, pupil.classes[..., taught:].detach()), dim=2),
    )
