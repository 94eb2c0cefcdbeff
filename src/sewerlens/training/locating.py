"""Learns from a class with no box, by taking the network's own best box for it as the truth.

The guess is made anew at each step. A wrong one does not last, since whatever it points at is
also in frames that lack the class.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from sewerlens.networks.detector import Detector, Targets
from sewerlens.training.augment import Sample

_MIN_SIDE = 2


class Tags(NamedTuple):
    """Each region `xyxy` [B, T, 4] shows one of its `class_ids` [B, T, K], padded with -1."""

    xyxy: Tensor
    class_ids: Tensor

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Tags":
        """T is 0 if no sample has a tag."""
        tagged = [sample.take(sample.is_tag) for sample in samples]
        xyxy = pad_sequence([torch.from_numpy(sample.xyxy) for sample in tagged], batch_first=True)
        most = max((len(tag) for sample in tagged for tag in sample.tags), default=1)
        class_ids = torch.full((*xyxy.shape[:2], most), -1)
        for image, sample in enumerate(tagged):
            for row, tag in enumerate(sample.tags):
                class_ids[image, row, : len(tag)] = torch.tensor(sorted(tag))
        return cls(xyxy, class_ids)


@torch.no_grad()
def with_located(
    targets: Targets, tags: Tags, network: Detector, maps: Sequence[Tensor]
) -> Targets:
    """`targets`, and for each tag the box in its region that scores best for any of its classes."""
    if not tags.xyxy.shape[1]:
        return targets
    boxes, scores = (output.float() for output in network.decode(maps))
    # Tensors here are [B, tags, classes of a tag, boxes].
    wanted = tags.class_ids.clamp(min=0)[..., None]
    candidates = scores.transpose(1, 2)[:, None].take_along_dim(wanted, dim=2)
    centres, regions = (boxes[:, None, :, :2] + boxes[:, None, :, 2:]) / 2, tags.xyxy[:, :, None]
    inside = ((regions[..., :2] < centres) & (centres < regions[..., 2:])).all(dim=3)
    allowed = inside[:, :, None] & (tags.class_ids >= 0)[..., None]
    best, places = candidates.masked_fill(~allowed, -1).flatten(2).max(dim=2)
    choices, rows = places // boxes.shape[1], places % boxes.shape[1]

    xyxy = boxes.take_along_dim(rows[..., None], dim=1)
    xyxy = xyxy.clamp(tags.xyxy[..., [0, 1, 0, 1]], tags.xyxy[..., [2, 3, 2, 3]])
    xyxy[..., 2:] = torch.maximum(xyxy[..., 2:], xyxy[..., :2] + _MIN_SIDE)
    class_ids = tags.class_ids.take_along_dim(choices[..., None], dim=2)[..., 0]
    return Targets(
        torch.cat((targets.xyxy, xyxy), dim=1),
        torch.cat((targets.class_ids, class_ids.masked_fill(best < 0, -1)), dim=1),
    )
