"""A network with its optimiser and its moving average: everything that a step changes."""

import copy
import math
from collections import defaultdict
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sewerlens.core.decoding import Pixels
from sewerlens.core.errors import TrainingError
from sewerlens.networks.candidates import Candidates
from sewerlens.networks.detector import Detector, LossSettings, Targets
from sewerlens.training.batches import Batch
from sewerlens.training.distillation import Distiller
from sewerlens.training.freezing import freeze_to_stride
from sewerlens.training.locating import Tags, with_located
from sewerlens.training.optimizers import make_optimizer
from sewerlens.training.recipe import Recipe

_MAX_AVERAGE_DECAY = 0.9998
_MAX_GRADIENT_NORM = 35.0


def half_precision(device: torch.device, *, fp16: bool) -> torch.dtype | None:
    """The type for mixed precision, or None on a CPU that would only emulate it."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native and not fp16 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


class Learner:
    """Trains `network`. `average` is the moving average of its weights, and is what gets packed."""

    def __init__(
        self,
        network: Detector,
        recipe: Recipe,
        device: torch.device,
        teacher: Detector | None = None,
    ) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self._recipe = recipe
        self._device = device
        self._half = half_precision(device, fp16=recipe.fp16)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._half == torch.float16)
        frozen = freeze_to_stride(self.network, recipe.freeze_stride, recipe.canvas[0])
        self.network.train()
        for layer in frozen:
            layer.eval()
        self._modules: dict[str, nn.Module] = {"network": self.network, "average": self.average}
        self._parameters = list(self.network.parameters())
        self._distiller = None
        if teacher is not None:
            self._distiller = Distiller(self.network, teacher, recipe.distillation)
            self._modules["projector"] = self._distiller.projector
            self._parameters += self._distiller.projector.parameters()
        self._optimizer = make_optimizer(self._parameters, self.network.pretrained_body(), recipe)
        self._averaged, self._current = (
            [one for one in module.state_dict().values() if one.is_floating_point()]
            for module in (self.average, self.network)
        )

    def step(self, batch: Batch, learning_rate: float, steps_done: int) -> float:
        """Learn from one batch, and return its loss."""
        loss = self._loss(batch)
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate * group["share"]
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        # The window is about a ninth of the steps so far, so short runs are averaged too.
        decay = min(_MAX_AVERAGE_DECAY, (1 + steps_done) / (10 + steps_done))
        torch._foreach_lerp_(self._averaged, self._current, 1 - decay)
        # Read last, since reading waits for the GPU.
        if not math.isfinite(value := loss.item()):
            raise TrainingError("the loss is no longer finite; try a lower learning rate")
        return value

    def detect(self, canvases: Pixels) -> list[NDArray[Any]]:
        """The average's candidates, in the precision that it trains in."""
        with self._mixed_precision():
            return Candidates(self.average).run(canvases)

    def tensors(self) -> dict[str, Tensor]:
        """All state, flat, for a checkpoint."""
        groups = {name: module.state_dict() for name, module in self._modules.items()}
        for index, state in self._optimizer.state_dict()["state"].items():
            groups[f"optimizer{index}"] = state
        return {
            f"{group}.{name}": tensor
            for group, held in groups.items()
            for name, tensor in held.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Take up the state that `tensors` gave."""
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            group, _, name = key.partition(".")
            groups[group][name] = tensor
        for name, module in self._modules.items():
            module.load_state_dict(groups.pop(name, {}))  # A module may have no weights.
        parameters = [one for group in self._optimizer.param_groups for one in group["params"]]
        saved = self._optimizer.state_dict()
        for group, state in groups.items():
            index = int(group.removeprefix("optimizer"))
            # Fused optimisers walk raw memory, so a moment needs its parameter's layout.
            saved["state"][index] = {
                name: torch.empty_like(parameters[index]).copy_(tensor) if tensor.ndim else tensor
                for name, tensor in state.items()
            }
        self._optimizer.load_state_dict(saved)

    def _mixed_precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, self._half, enabled=self._half is not None)

    def _loss(self, batch: Batch) -> Tensor:
        images = batch.canvases.to(self._device, non_blocking=True).permute(0, 3, 1, 2).float()
        targets, unknown = (
            Targets(*(column.to(self._device, non_blocking=True) for column in boxes))
            for boxes in (batch.targets, batch.unknown)
        )
        tags = Tags(*(column.to(self._device, non_blocking=True) for column in batch.tags))
        recipe = self._recipe
        settings = LossSettings(
            batch.finishing, recipe.focal_alpha, recipe.focal_gamma, unknown, recipe.frame_weight
        )
        with self._mixed_precision():
            maps = self.network(images)
            targets = with_located(targets, tags, self.network, maps)
            if self._distiller:
                taught = batch.taught.to(self._device)
                return self._distiller.loss(images, taught, maps, targets, settings)
        return self.network.loss(maps, targets, settings)
