"""What batch normalisation's statistics tell of an imported network, and how to restore them."""

import math

import torch
from torch import Tensor, nn

from sewerlens.networks.yolox.network import Yolox

# How much a trained stem's channels vary over a frame. The wrong input changes it sixtyfold.
_USUAL_SPREAD = 0.4


@torch.no_grad()
def strangeness(network: Yolox, images: Tensor) -> float:
    """How far the first layer's output is from the scale that training gives it, as a logarithm."""
    outputs: list[Tensor] = []
    first = next(layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d))
    with first.register_forward_hook(lambda _, __, output: outputs.append(output.clone())):
        network(images)
    spread = outputs[0].std(dim=(2, 3)).median().item()
    return abs(math.log(max(spread, 1e-9) / _USUAL_SPREAD))


@torch.no_grad()
def unfold(network: Yolox, images: Tensor) -> None:
    """Give each folded normalisation the statistics of `images`, without changing its output.

    Fine-tuning switches to each batch's own statistics, which would otherwise wreck the network.
    """

    def restate(layer: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
        layer.get_buffer("running_mean").copy_(mean)
        layer.get_buffer("running_var").copy_(variance)
        layer.weight.copy_((variance + layer.eps).sqrt())
        layer.bias.add_(mean)

    layers = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    hooks = [layer.register_forward_pre_hook(restate) for layer in layers]
    network(images)
    for hook in hooks:
        hook.remove()
