"""YOLOX's path-aggregation feature pyramid."""

import torch
from torch import Tensor, nn

from sewerlens.networks.yolox.blocks import CspLayer, Layers
from sewerlens.networks.yolox.darknet import CspDarknet
from sewerlens.networks.yolox.timm_backbone import TimmBackbone


class Pafpn(nn.Module):
    """Mixes a backbone's three maps top-down and then bottom-up, keeping their channel counts."""

    def __init__(self, backbone: CspDarknet | TimmBackbone, repeats: int, layers: Layers) -> None:
        super().__init__()
        c3, c4, c5 = backbone.channels
        self.backbone = backbone
        self.upsample = nn.Upsample(scale_factor=2, mode="nearest")
        self.lateral_conv0 = layers.pointwise(c5, c4)
        self.C3_p4 = CspLayer(2 * c4, c4, repeats, layers)
        self.reduce_conv1 = layers.pointwise(c4, c3)
        self.C3_p3 = CspLayer(2 * c3, c3, repeats, layers)
        self.bu_conv2 = layers.spatial(c3, c3, stride=2)
        self.C3_n3 = CspLayer(2 * c3, c4, repeats, layers)
        self.bu_conv1 = layers.spatial(c4, c4, stride=2)
        self.C3_n4 = CspLayer(2 * c4, c5, repeats, layers)

    def forward(self, images: Tensor) -> list[Tensor]:
        fine, middle, coarse = self.backbone(images)
        coarse = self.lateral_conv0(coarse)
        middle = self.reduce_conv1(self.C3_p4(torch.cat((self.upsample(coarse), middle), dim=1)))
        fine = self.C3_p3(torch.cat((self.upsample(middle), fine), dim=1))
        middle = self.C3_n3(torch.cat((self.bu_conv2(fine), middle), dim=1))
        coarse = self.C3_n4(torch.cat((self.bu_conv1(middle), coarse), dim=1))
        return [fine, middle, coarse]
