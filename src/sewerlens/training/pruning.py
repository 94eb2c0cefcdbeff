"""Starts a thinner ResNet from a trained one, so that little is left for training to win back.

Each block keeps the inner channels that best predict the others. Its second convolution is then
fitted by least squares to what the whole block gave, which also corrects the blocks before it.
"""

from collections.abc import Iterator
from typing import Any

import torch
from timm.models.resnet import BasicBlock
from torch import Tensor
from torch.nn import functional

from sewerlens.core.bundle import Bundle
from sewerlens.datasets.dataset import Dataset
from sewerlens.networks.detector import Detector
from sewerlens.networks.registry import build_network
from sewerlens.training.batches import Batches
from sewerlens.training.finetune import take_weights
from sewerlens.training.recipe import Recipe

_FITTED_FRAMES = 1024
_CHUNK = 32
# As a share of the mean variance of the inputs.
_RIDGE = 1e-2
_TINY = 1e-9


def prune_from(thin: Detector, parent: Bundle, dataset: Dataset, recipe: Recipe) -> None:
    """Start `thin` from the parent, on views of the training frames."""
    whole = build_network(parent.manifest.architecture, len(dataset.classes))
    take_weights(whole, dataset.classes, parent)
    batches = Batches(dataset.split("train"), recipe)
    steps = range(max(1, min(_FITTED_FRAMES // recipe.batch_size, batches.steps_per_epoch)))
    canvases = torch.cat([batches[step, True].canvases for step in steps])
    prune_into(thin, whole, canvases.permute(0, 3, 1, 2))


@torch.no_grad()
def prune_into(thin: Detector, whole: Detector, images: Tensor) -> None:
    """Give `thin` the weights with which it comes closest to `whole` on `images` [B, 3, H, W]."""
    own = thin.eval().state_dict()
    weights = whole.eval().state_dict()
    thin.load_state_dict(own | {k: v for k, v in weights.items() if v.shape == own[k].shape})
    thin_blocks, whole_blocks = (
        [layer for layer in network.modules() if isinstance(layer, BasicBlock)]
        for network in (thin, whole)
    )
    whole_inputs: list[Tensor] = []
    with whole_blocks[0].register_forward_pre_hook(lambda _, given: whole_inputs.append(given[0])):
        for chunk in images.split(_CHUNK):
            whole(chunk.float())
    thin_inputs = whole_inputs
    for thin_block, whole_block in zip(thin_blocks, whole_blocks, strict=True):
        sums = [
            whole_block.bn2(whole_block.conv2(_inner(whole_block, maps)))
            + _shortcut(whole_block, maps)
            for maps in whole_inputs
        ]
        wanted = [
            total - _shortcut(thin_block, maps)
            for total, maps in zip(sums, thin_inputs, strict=True)
        ]
        _fit_block(thin_block, whole_block, thin_inputs, wanted)
        thin_inputs = list(map(thin_block, thin_inputs))
        whole_inputs = list(map(whole_block.act2, sums))


def _fit_block(
    thin: BasicBlock, whole: BasicBlock, inputs: list[Tensor], wanted: list[Tensor]
) -> None:
    inner = [_inner(whole, maps) for maps in inputs]
    norm: Any = whole.bn2
    gains = norm.weight / (norm.running_var + norm.eps).sqrt()
    influence = (whole.conv2.weight * gains[:, None, None, None]).transpose(0, 1).flatten(1)
    _, covariance = _moments(map(_rows, inner))
    kept = _most_telling(covariance, influence.double(), thin.conv1.out_channels)
    thin.conv1.weight.copy_(whole.conv1.weight[kept])
    thin.bn1.load_state_dict(
        {name: held[kept] if held.ndim else held for name, held in whole.bn1.state_dict().items()}
    )

    count = thin.conv2.weight[0].numel()
    mean, covariance = _moments(
        torch.cat((_patches(maps[:, kept]), _rows(target)), dim=1)
        for maps, target in zip(inner, wanted, strict=True)
    )
    gram = covariance[:count, :count]
    ridge = torch.eye(count) * (_RIDGE * gram.diagonal().mean() + _TINY)
    filters = torch.linalg.solve(gram + ridge, covariance[:count, count:]).T
    # Filters keep their old length, so that a learning rate means what it did.
    scale = whole.conv2.weight.flatten(1).norm(dim=1) / (filters.norm(dim=1) + _TINY)
    filters = filters * scale[:, None]
    variance = ((filters @ gram) * filters).sum(dim=1)
    thin.conv2.weight.copy_(filters.reshape(thin.conv2.weight.shape))
    thin.bn2.load_state_dict(
        whole.bn2.state_dict()
        | {
            "running_mean": filters @ mean[:count],
            "running_var": variance,
            "weight": (variance + thin.bn2.eps).sqrt() / (scale + _TINY),
            "bias": mean[count:],
        }
    )


def _most_telling(covariance: Tensor, influence: Tensor, count: int) -> list[int]:
    """Greedily, the channels that explain most of what all of them pass on to the next layer."""
    left, passed_on = covariance.clone(), influence @ influence.T
    kept: list[int] = []
    for _ in range(count):
        explained = ((passed_on @ left) * left).sum(dim=0) / (left.diagonal().abs() + _TINY)
        explained[kept] = -1
        kept.append(best := int(explained.argmax()))
        left -= torch.outer(left[best], left[best]) / (left[best, best].abs() + _TINY)
    return sorted(kept)


def _moments(chunks: Iterator[Tensor]) -> tuple[Tensor, Tensor]:
    """The mean [C] and covariance [C, C] of rows [N, C] that would not fit in memory together."""
    count, total, products = 0, torch.zeros(()), torch.zeros(())
    for rows in chunks:
        count += len(rows)
        total = total + rows.sum(dim=0).double()
        products = products + (rows.T @ rows).double()
    mean = total / count
    return mean, products / count - torch.outer(mean, mean)


def _inner(block: BasicBlock, maps: Tensor) -> Tensor:
    return block.act1(block.bn1(block.conv1(maps)))


def _shortcut(block: BasicBlock, maps: Tensor) -> Tensor:
    return maps if block.downsample is None else block.downsample(maps)


def _rows(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def _patches(maps: Tensor) -> Tensor:
    return functional.unfold(maps, 3, padding=1).transpose(1, 2).flatten(0, 1)
