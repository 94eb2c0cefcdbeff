"""Teaches a small network from a large one, which looks at the very same augmented frames."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sewerlens.core.bundle import Bundle
from sewerlens.core.errors import UsageError
from sewerlens.core.manifest import Provenance
from sewerlens.networks.detector import Detector, LossSettings, Targets
from sewerlens.networks.registry import build_network
from sewerlens.networks.yolox.head import Cells
from sewerlens.networks.yolox.loss import imitation_loss, yolox_loss
from sewerlens.training.checkpoint import load_network
from sewerlens.training.finetune import take_weights
from sewerlens.training.recipe import Distillation

_PROJECTOR_WIDTH = 1024


@dataclass(frozen=True)
class Teacher:
    """A trained network, its classes, whom it is owed to, and a hash that tells it from others."""

    network: Detector
    classes: tuple[str, ...]
    provenance: Provenance
    digest: str

    @classmethod
    def open(cls, location: Path) -> "Teacher":
        """Read a checkpoint, or a bundle."""
        if not location.is_file():
            bundle = Bundle.open(location)
            manifest = bundle.manifest
            network = build_network(manifest.architecture, len(manifest.classes))
            take_weights(network, manifest.labels, bundle)
            return cls(network, manifest.labels, manifest.provenance, manifest.model_id)
        state, network = load_network(location)
        with location.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(network, state.classes, state.recipe.provenance, digest)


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
        projector = nn.Sequential()
        if not weights.pruned:
            projector = nn.Sequential(
                nn.Conv2d(sum(self._pupil_tap.channels[-2:]), _PROJECTOR_WIDTH, 1),
                nn.GELU(),
                nn.Conv2d(_PROJECTOR_WIDTH, self._teacher_tap.channels[-1], 1),
            )
        place: Any = {"device": next(pupil.parameters()).device}
        self._teacher = (
            teacher.to(**place, memory_format=torch.channels_last).eval().requires_grad_(False)
        )
        self.projector = projector.to(**place, memory_format=torch.channels_last)

    def loss(
        self,
        images: Tensor,
        taught: Tensor,
        maps: Sequence[Tensor],
        targets: Targets,
        settings: LossSettings,
    ) -> Tensor:
        """Against the labels, and in the `taught` [B] images the teacher's output and features.

        Call it under autocast, just after the pupil has made its `maps` from `images`.
        """
        weights, cells = self._weights, Cells.from_maps(maps)
        exactly = torch.autocast(images.device.type, enabled=False)
        if not taught.any():
            with exactly:
                return weights.labels * yolox_loss(cells, targets, settings)
        with torch.no_grad():
            teacher = Cells.from_maps(self._teacher(images[taught]))
        features = self._feature_loss(taught) if weights.features else 0
        with exactly:
            teacher = _completed(teacher, cells, taught, targets)
            # The teacher chooses the positive cells, so that the two terms do not pull apart.
            labels = yolox_loss(cells, targets, settings, chooser=teacher)
            output = imitation_loss(cells, teacher)
        return weights.labels * labels + weights.output * output + weights.features * features

    def _feature_loss(self, taught: Tensor) -> Tensor:
        if self._weights.pruned:
            pairs = zip(self._pupil_tap.maps, self._teacher_tap.maps, strict=True)
            errors = [
                functional.mse_loss(own[taught].float(), told.float()) / told.float().var()
                for own, told in pairs
            ]
            return torch.stack(errors).mean()
        middle, coarse = (level[taught] for level in self._pupil_tap.maps[-2:])
        size = middle.shape[2:]
        guessed = self.projector(torch.cat((middle, functional.interpolate(coarse, size)), dim=1))
        features = functional.interpolate(self._teacher_tap.maps[-1].float(), size, mode="bilinear")
        # Standardised, or a few loud channels would be all that counts.
        features = functional.batch_norm(features, None, None, training=True)
        return functional.mse_loss(guessed.float(), features)


@torch.no_grad()
def _completed(teacher: Cells, pupil: Cells, taught: Tensor, targets: Targets) -> Cells:
    """The pupil's own output, which moves it nowhere, wherever the teacher has nothing to say.

    That is in images that are not taught, for classes that the teacher lacks, and on the objects
    of those classes.
    """
    count = teacher.classes.shape[2]
    own = torch.cat((pupil.offsets, pupil.objectness, pupil.classes), dim=2)
    told = own.clone()
    told[taught, :, : 5 + count] = torch.cat(
        (teacher.offsets, teacher.objectness, teacher.classes), dim=2
    )
    other = targets.cover(pupil.centres(), pupil.classes.shape[2])[..., count:].any(dim=2)
    rows = torch.where((other & (own[..., 4] > told[..., 4]))[..., None], own, told)
    return replace(pupil, offsets=rows[..., :4], objectness=rows[..., 4:5], classes=rows[..., 5:])
