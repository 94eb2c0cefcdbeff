"""The optimiser of a recipe. Each parameter group has its `share` of the learning rate."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from sewerlens.training.recipe import Recipe

_DEPTH_BANDS = 6


def make_optimizer(
    parameters: Sequence[nn.Parameter], body: nn.Module | None, recipe: Recipe
) -> torch.optim.Optimizer:
    """Only filters decay. The pretrained `body` learns at `body_rates`, first layer to last."""
    in_body = list(body.parameters()) if body is not None else []
    rates = np.geomspace(*recipe.body_rates, _DEPTH_BANDS).tolist()
    shares = {
        id(one): rates[depth * _DEPTH_BANDS // len(in_body)] for depth, one in enumerate(in_body)
    }
    held = defaultdict(list)
    for one in parameters:
        if one.requires_grad:
            held[one.ndim <= 1, shares.get(id(one), 1.0)].append(one)
    groups = [
        {"params": group, "weight_decay": 0.0 if is_bias else recipe.weight_decay, "share": share}
        for (is_bias, share), group in sorted(held.items())
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, recipe.learning_rate, recipe.momentum, nesterov=True)
    return torch.optim.AdamW(groups, recipe.learning_rate, (recipe.momentum, 0.999), fused=True)
