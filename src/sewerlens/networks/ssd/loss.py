"""SSD's losses, summed over a batch. `class_ids` [B, N] is -1 for a prior on the background.

`unknown` [B, N, classes] is true where a class may be present without having been boxed.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

_NEGATIVES_PER_POSITIVE = 3


def focal_loss(
    logits: Tensor, class_ids: Tensor, unknown: Tensor, alpha: float, gamma: float
) -> Tensor:
    """EFE-SSD's equation 8, over every prior. `logits` [B, N, classes] are each yes or no."""
    wanted = class_ids[..., None] == torch.arange(logits.shape[2], device=logits.device)
    return (sigmoid_focal_loss(logits, wanted.float(), alpha, gamma) * (wanted | ~unknown)).sum()


def mined_cross_entropy(logits: Tensor, class_ids: Tensor, unknown: Tensor) -> Tensor:
    """Over each image's positives and its hardest negatives. `logits` start with the background."""
    positive = class_ids >= 0
    # An unboxed prior is right to say either background or an unknown class.
    allowed = functional.one_hot(class_ids + 1, logits.shape[2]).bool()
    allowed[..., 1:] |= unknown & ~positive[..., None]
    losses = logits.logsumexp(dim=2) - logits.masked_fill(~allowed, -torch.inf).logsumexp(dim=2)
    hardest_first = losses.masked_fill(positive, 0).sort(dim=1, descending=True).values
    # The original takes no negative from an image without defects, and so never sees sound pipe.
    quota = _NEGATIVES_PER_POSITIVE * positive.sum(dim=1, keepdim=True).clamp(min=1)
    mined = torch.arange(losses.shape[1], device=logits.device) < quota
    return (losses * positive).sum() + (hardest_first * mined).sum()


def box_loss(offsets: Tensor, true_offsets: Tensor, class_ids: Tensor) -> Tensor:
    """Smooth L1 over the positive priors."""
    losses = functional.smooth_l1_loss(offsets, true_offsets, reduction="none").sum(dim=2)
    return (losses * (class_ids >= 0)).sum()
