"""Freezes a network's first layers, which are the dearest to train and the least specific."""

import torch
from torch import Tensor, nn


def freeze_to_stride(network: nn.Module, stride: int, side: int) -> list[nn.Module]:
    """Stop gradients for every layer up to the last that works at `stride` or finer.

    `side` is that of a square canvas which the network takes.

    Returns:
        The frozen layers. Keep them in evaluation mode, so that their statistics stay too.
    """
    if not stride:
        return []
    called: list[tuple[nn.Module, bool]] = []

    def record(layer: nn.Module, _: object, output: Tensor) -> None:
        called.append((layer, output.shape[-1] * stride >= side))

    hooks = [
        layer.register_forward_hook(record)
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)
    ]
    with torch.no_grad():
        network.eval()(torch.zeros(1, 3, side, side, device=next(network.parameters()).device))
    for hook in hooks:
        hook.remove()
    last = max((position for position, (_, fine) in enumerate(called) if fine), default=-1)
    return [layer.requires_grad_(False) for layer, _ in called[: last + 1]]
