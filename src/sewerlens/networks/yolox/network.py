"""The YOLOX variants, and the network that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from sewerlens.core.errors import UsageError
from sewerlens.networks.detector import Detector, LossSettings, Targets
from sewerlens.networks.normalisation import Normalising
from sewerlens.networks.yolox.blocks import Layers
from sewerlens.networks.yolox.darknet import CspDarknet
from sewerlens.networks.yolox.head import STRIDES, Cells, DecoupledHead
from sewerlens.networks.yolox.loss import yolox_loss
from sewerlens.networks.yolox.neck import Pafpn
from sewerlens.networks.yolox.timm_backbone import TimmBackbone


@dataclass(frozen=True)
class Variant:
    """Multipliers for the number of bottlenecks and of channels, and the authors' canvas side."""

    depth: float
    width: float
    canvas: int = 640
    depthwise: bool = False


VARIANTS = {
    "yolox-nano": Variant(0.33, 0.25, canvas=416, depthwise=True),
    "yolox-tiny": Variant(0.33, 0.375, canvas=416),
    "yolox-s": Variant(0.33, 0.5),
    "yolox-m": Variant(0.67, 0.75),
    "yolox-l": Variant(1.0, 1.0),
    "yolox-x": Variant(1.33, 1.25),
}


class Yolox(Detector):
    """YOLOX as published, or its neck and head on a timm backbone.

    Checkpoints from before August 2021 were trained on `normalised` pixels.
    """

    family = "yolox"

    def __init__(
        self,
        variant: Variant,
        class_count: int,
        backbone: str | None = None,
        *,
        pretrained: bool = False,
        normalised: bool = False,
        thinning: int = 1,
    ) -> None:
        super().__init__()
        self.input = Normalising() if normalised else None
        repeats = max(round(3 * variant.depth), 1)
        body: CspDarknet | TimmBackbone
        if backbone is None:
            layers = Layers(variant.depthwise)
            body = CspDarknet(variant.width, repeats, layers)
        else:
            # No published weights need matching here, so take what is fast in INT8: ReLU fuses
            # into its convolution where SiLU does not, and depthwise layers gain nothing.
            layers = Layers(activation=nn.ReLU)
            body = TimmBackbone(backbone, variant.width, layers, thinning, pretrained=pretrained)
        self.backbone = Pafpn(body, repeats, layers)
        self.head = DecoupledHead(body.channels, int(256 * variant.width), class_count, layers)

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.head(self.backbone(self.input.normalise(images) if self.input else images))

    def check_canvas(self, width: int, height: int) -> None:
        if any(side <= 0 or side % STRIDES[-1] for side in (width, height)):
            raise UsageError(f"the canvas's sides must be positive multiples of {STRIDES[-1]}")

    def decode(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        cells = Cells.from_maps(maps)
        return cells.xyxy(), cells.scores()

    def loss(self, maps: Sequence[Tensor], targets: Targets, settings: LossSettings) -> Tensor:
        return yolox_loss(Cells.from_maps(maps), targets, settings)

    def class_rows(self) -> dict[str, Tensor]:
        parameters = self.head.cls_preds.named_parameters("head.cls_preds")
        return {name: torch.arange(len(parameter)) for name, parameter in parameters}

    def pretrained_body(self) -> nn.Module | None:
        body = self.backbone.backbone
        return body.body if isinstance(body, TimmBackbone) else None
