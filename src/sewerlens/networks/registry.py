"""Networks by name."""

from sewerlens.core.errors import UsageError
from sewerlens.core.manifest import Architecture
from sewerlens.networks.detector import Detector
from sewerlens.networks.yolox.network import VARIANTS, Variant, Yolox

NETWORK_NAMES = tuple(VARIANTS)


def build_network(
    architecture: Architecture, class_count: int, *, pretrained: bool = False
) -> Detector:
    """A new network. With `pretrained`, a timm backbone gets its ImageNet weights."""
    return Yolox(_variant(architecture), class_count, architecture.backbone, pretrained=pretrained)


def default_canvas(architecture: Architecture) -> tuple[int, int]:
    """The width and height that the network's authors used."""
    side = _variant(architecture).canvas
    return side, side


def _variant(architecture: Architecture) -> Variant:
    if architecture.name not in VARIANTS:
        raise UsageError(f"no network '{architecture.name}'; choose {', '.join(NETWORK_NAMES)}")
    return VARIANTS[architecture.name]
