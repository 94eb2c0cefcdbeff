"""A network with its optimiser and its moving average: everything that a step changes."""

import copy
from collections import defaultdict

import torch
from torch import Tensor

from sewerlens.core.errors import TrainingError
from sewerlens.networks.detector import Detector, Target
from sewerlens.training.batches import Batch
from sewerlens.training.freezing import freeze_to_stride
from sewerlens.training.recipe import Recipe

_MAX_AVERAGE_DECAY = 0.9998
_MAX_GRADIENT_NORM = 35.0


def half_precision(device: torch.device) -> torch.dtype | None:
    """The type for mixed precision, or None on a CPU that would only emulate it."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


class Learner:
    """Trains `network`. `average` is the moving average of its weights, and is what gets packed."""

    def __init__(self, network: Detector, recipe: Recipe, device: torch.device) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self._device = device
        self._half = half_precision(device)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._half == torch.float16)
        frozen = freeze_to_stride(self.network, recipe.freeze_stride)
        self.network.train()
        for layer in frozen:
            layer.eval()
        self._optimizer = _optimizer(self.network, recipe)

    def step(self, batch: Batch, learning_rate: float, steps_done: int) -> float:
        """Learn from one batch, and return its loss."""
        canvases, targets, finishing = batch
        images = canvases.to(self._device, non_blocking=True).permute(0, 3, 1, 2).float()
        targets = [Target(*(part.to(self._device) for part in target)) for target in targets]
        with torch.autocast(self._device.type, self._half, enabled=self._half is not None):
            maps = self.network(images)
        loss = self.network.loss(maps, targets, finishing=finishing)
        if not torch.isfinite(loss):
            raise TrainingError("the loss is no longer finite; try a lower learning rate")

        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._update_average(steps_done)
        return loss.item()

    def tensors(self) -> dict[str, Tensor]:
        """All state, flat, for a checkpoint."""
        groups = {"network": self.network.state_dict(), "average": self.average.state_dict()}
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
        self.network.load_state_dict(groups.pop("network"))
        self.average.load_state_dict(groups.pop("average"))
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

    @torch.no_grad()
    def _update_average(self, steps_done: int) -> None:
        # The window is about a ninth of the steps so far, so short runs are averaged too.
        decay = min(_MAX_AVERAGE_DECAY, (1 + steps_done) / (10 + steps_done))
        pairs = zip(
            self.average.state_dict().values(), self.network.state_dict().values(), strict=True
        )
        for averaged, current in pairs:
            if averaged.is_floating_point():
                averaged.lerp_(current, 1 - decay)


def _optimizer(network: Detector, recipe: Recipe) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [one for one in trained if one.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [one for one in trained if one.ndim <= 1], "weight_decay": 0.0},
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, recipe.learning_rate, momentum=0.9, nesterov=True)
    return torch.optim.AdamW(groups, recipe.learning_rate, fused=True)
