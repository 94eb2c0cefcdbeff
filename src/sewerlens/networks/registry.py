"""Networks by name."""

from sewerlens.core.errors import UsageError
from sewerlens.core.manifest import Architecture
from sewerlens.networks.detector import Detector
from sewerlens.networks.ssd.network import PARTS, Ssd
from sewerlens.networks.ssd.priors import CANVAS
from sewerlens.networks.yolox.network import VARIANTS, Variant, Yolox

NETWORK_NAMES = (*VARIANTS, "efe-ssd", "ssd")
# After the name of an imported YOLOX that wants ImageNet's normalisation.
NORMALISED = "+normalised"
_PRUNABLE = ("resnet18", "resnet34")


def build_network(
    architecture: Architecture, class_count: int, *, pretrained: bool = False
) -> Detector:
    """A new network. With `pretrained`, VGG16 or a timm backbone gets its published weights."""
    backbone = (architecture.backbone or "").partition(".")[0]
    if architecture.thinning > 1 and backbone not in _PRUNABLE:
        raise UsageError(f"only a {' or '.join(_PRUNABLE)} backbone can be pruned")
    if variant := _yolox_variant(architecture):
        normalised = architecture.name.endswith(NORMALISED)
        return Yolox(
            variant,
            class_count,
            architecture.backbone,
            pretrained=pretrained,
            normalised=normalised,
            thinning=architecture.thinning,
        )
    return Ssd(_ssd_parts(architecture), class_count, pretrained=pretrained)


def is_ssd(architecture: Architecture) -> bool:
    """Whether it is SSD, with or without EFE-SSD's parts."""
    return architecture.name.partition("+")[0] in ("efe-ssd", "ssd")


def default_canvas(architecture: Architecture) -> tuple[int, int]:
    """The width and height that the network's authors used."""
    side = variant.canvas if (variant := _yolox_variant(architecture)) else CANVAS
    return side, side


def _yolox_variant(architecture: Architecture) -> Variant | None:
    # A timm backbone normalises by itself.
    return VARIANTS.get(architecture.name.removesuffix("" if architecture.backbone else NORMALISED))


def _ssd_parts(architecture: Architecture) -> set[str]:
    """`efe-ssd` has every part, and `ssd+rfb+focal` only those."""
    base, *parts = architecture.name.split("+")
    if not is_ssd(architecture) or not set(parts) <= set(PARTS):
        raise UsageError(
            f"no network '{architecture.name}'; choose {', '.join(NETWORK_NAMES)}, "
            f"or ssd with any of +{' +'.join(PARTS)}"
        )
    if architecture.backbone:
        raise UsageError(f"SSD's backbone is always VGG16, not '{architecture.backbone}'")
    return set(PARTS if base == "efe-ssd" else parts)
