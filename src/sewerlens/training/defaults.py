"""The recipe that suits a starting point, for a user who gives only a few settings."""

from typing import Any

from pydantic import ValidationError

from sewerlens.core.bundle import Bundle
from sewerlens.core.errors import UsageError
from sewerlens.core.manifest import Architecture
from sewerlens.networks.registry import default_canvas
from sewerlens.training.recipe import Recipe

_FINE_TUNING_RATE = 5e-4


def make_recipe(
    network: str | None = None,
    backbone: str | None = None,
    parent: Bundle | None = None,
    **settings: Any,
) -> Recipe:
    """A recipe for a new `network`, or for fine-tuning `parent`. `settings` are `Recipe` fields."""
    defaults: dict[str, Any]
    if parent:
        manifest = parent.manifest
        architecture = manifest.architecture
        if network not in (None, architecture.name) or backbone not in (
            None,
            architecture.backbone,
        ):
            raise UsageError(f"{parent.folder} holds another network than the one asked for")
        defaults = manifest.model_dump(include={"canvas", "resize", "min_score", "iou_threshold"})
        defaults["learning_rate"] = _FINE_TUNING_RATE
    elif network:
        architecture = Architecture(name=network, backbone=backbone)
        defaults = {"canvas": default_canvas(architecture)}
    else:
        raise UsageError("give --network to train a new one, or --from to fine-tune a bundle")
    if architecture.backbone:
        defaults["freeze_stride"] = 4  # ImageNet's edge filters need no retraining.
    try:
        return Recipe(architecture=architecture, **(defaults | settings))
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{fault['loc'][0]}: {fault['msg']}") from error
