"""SSD300 with any of EFE-SSD's parts."""

import math
from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from sewerlens.core.errors import UsageError
from sewerlens.networks.detector import Detector, LossSettings, Targets
from sewerlens.networks.ssd import priors
from sewerlens.networks.ssd.eca import DcEca
from sewerlens.networks.ssd.loss import box_loss, focal_loss, mined_cross_entropy
from sewerlens.networks.ssd.rfb import RfbS
from sewerlens.networks.ssd.sdcm import Sdcm
from sewerlens.networks.ssd.vgg import L2Norm, Vgg16, extra_layers

PARTS = ("rfb", "sdcm", "eca", "focal")
_PRIOR_PROBABILITY = 0.01


class Ssd(Detector):
    """Plain SSD with no `parts`, and EFE-SSD with all. VGG16's `base` width is 64."""

    family = "ssd"
    priors: Tensor

    def __init__(
        self, parts: Collection[str], class_count: int, base: int = 64, *, pretrained: bool = False
    ) -> None:
        super().__init__()
        channels = tuple(base * multiple for multiple in (8, 16, 8, 4, 4, 4))
        self.backbone = Vgg16(base, pretrained=pretrained)
        with_rfb = "rfb" in parts
        self.rfb_s1 = RfbS(channels[0]) if with_rfb else L2Norm(channels[0])
        self.rfb_s2 = RfbS(channels[1]) if with_rfb else nn.Identity()
        self.extras = extra_layers(channels[1:])
        self.sdcm = Sdcm(channels) if "sdcm" in parts else nn.Identity()
        self.attention = nn.ModuleList(map(DcEca if "eca" in parts else nn.Identity, channels))

        # RFB Net has six boxes a cell on the finest level, where SSD has four.
        per_cell = (6 if with_rfb else 4, 6, 6, 6, 4, 4)
        self.register_buffer("priors", priors.make_priors(per_cell), persistent=False)
        self._focal = "focal" in parts
        # A softmax needs a column for the background; the focal loss's sigmoids do not.
        self._columns = torch.arange(0 if self._focal else -1, class_count)
        self.box_preds = _predictors(channels, per_cell, torch.zeros(4))
        prior_logit = math.log(_PRIOR_PROBABILITY / (1 - _PRIOR_PROBABILITY))
        self.cls_preds = _predictors(channels, per_cell, (self._columns >= 0) * prior_logit)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Offsets [B, priors, 4] and class logits [B, priors, columns]."""
        conv4_3, conv7 = self.backbone(images)
        levels = [self.rfb_s1(conv4_3), self.rfb_s2(conv7)]
        for layer in self.extras:
            levels.append(layer(levels[-1]))
        levels = [weigh(one) for weigh, one in zip(self.attention, self.sdcm(levels), strict=True)]
        return [
            _predict(self.box_preds, levels, 4),
            _predict(self.cls_preds, levels, len(self._columns)),
        ]

    def check_canvas(self, width: int, height: int) -> None:
        if not width == height == priors.CANVAS:
            raise UsageError(f"SSD's canvas is always {priors.CANVAS}x{priors.CANVAS}")

    def decode(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        offsets, logits = (one.float() for one in maps)
        scores = logits.sigmoid() if self._focal else logits.softmax(dim=2)[..., 1:]
        return priors.decode(offsets, self.priors), scores

    def loss(self, maps: Sequence[Tensor], targets: Targets, settings: LossSettings) -> Tensor:
        offsets, logits = (one.float() for one in maps)
        xyxy, class_ids = priors.match(self.priors, targets)
        total = box_loss(offsets, priors.encode(xyxy, self.priors), class_ids)
        unknown = settings.unknown_at(
            self.priors[:, :2], logits if self._focal else logits[..., 1:]
        )
        if self._focal:
            total = total + focal_loss(logits, class_ids, unknown, settings.alpha, settings.gamma)
        else:
            total = total + mined_cross_entropy(logits, class_ids, unknown)
        return total / (class_ids >= 0).sum().clamp(min=1)

    def class_rows(self) -> dict[str, Tensor]:
        return {
            name: self._columns.repeat(len(parameter) // len(self._columns))
            for name, parameter in self.cls_preds.named_parameters("cls_preds")
        }

    def pretrained_body(self) -> nn.Module:
        return self.backbone.features


def _predictors(channels: Sequence[int], per_cell: Sequence[int], bias: Tensor) -> nn.ModuleList:
    layers = nn.ModuleList()
    for inputs, count in zip(channels, per_cell, strict=True):
        layer = nn.Conv2d(inputs, count * len(bias), 3, padding=1)
        nn.init.normal_(layer.weight, std=0.003)
        layer.bias = nn.Parameter(bias.repeat(count))
        layers.append(layer)
    return layers


def _predict(predictors: nn.ModuleList, levels: Sequence[Tensor], columns: int) -> Tensor:
    maps = (predict(one).flatten(2) for predict, one in zip(predictors, levels, strict=True))
    rows = [one.transpose(1, 2).unflatten(2, (-1, columns)).flatten(1, 2) for one in maps]
    return torch.cat(rows, dim=1)
