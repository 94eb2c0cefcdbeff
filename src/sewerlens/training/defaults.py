"""The recipe that suits a starting point, for a user who gives only a few settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError

from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.errors import UsageError
from sewerlens.core.manifest import Architecture
from sewerlens.datasets.dataset import Frame
from sewerlens.datasets.loading import load_frame
from sewerlens.networks.registry import default_canvas, is_ssd
from sewerlens.networks.yolox.head import STRIDES
from sewerlens.networks.yolox.timm_backbone import is_transformer
from sewerlens.training.papers import EFE_SSD, PAPERS
from sewerlens.training.recipe import Filling, Recipe

_FINE_TUNING_SHARE = 0.5
_SAMPLED_FRAMES = 100
# At a head's rate, a transformer forgets what it was pretrained on.
_TRANSFORMER_RATES = (0.003, 0.025)


def make_recipe(
    network: str | None = None,
    backbone: str | None = None,
    parent: Bundle | None = None,
    paper: str | None = None,
    **settings: Any,
) -> Recipe:
    """A recipe for a new `network`, or for fine-tuning `parent`; as in a `paper`, if one is named.

    `settings` are `Recipe` fields.
    """
    if paper and paper not in PAPERS:
        raise UsageError(f"no recipe '{paper}'; choose {' or '.join(PAPERS)}")
    if parent:
        architecture = parent.manifest.architecture
        same_backbone = backbone in (None, architecture.backbone)
        if network not in (None, architecture.name) or not same_backbone:
            raise UsageError(f"{parent.folder} holds another network than the one asked for")
    elif name := network or (paper and PAPERS[paper].architecture.name):
        architecture = Architecture(name=name, backbone=backbone)
    else:
        raise UsageError("give --network or --recipe to train a new one, or --from to fine-tune")

    base = PAPERS[paper] if paper else _usual_recipe(architecture)
    defaults = base.model_dump(exclude={"architecture"})
    if parent:
        defaults["filling"] = Filling()
    if parent and not paper:
        defaults |= parent.manifest.model_dump(include={"canvas", "resize", "iou_threshold"})
        defaults["learning_rate"] *= _FINE_TUNING_SHARE
    try:
        return Recipe(architecture=architecture, **(defaults | settings))
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{fault['loc'][0]}: {fault['msg']}") from error


def without_padding(recipe: Recipe, frames: Sequence[Frame]) -> Recipe:
    """The recipe without the part of its canvas that nine in ten of those frames leave empty."""
    canvas = Canvas(*recipe.canvas, recipe.resize)
    sampled = frames[:: -(-len(frames) // _SAMPLED_FRAMES)]
    sizes = [load_frame(frame, canvas).pixels.shape[1::-1] for frame in sampled]
    usual = np.quantile(sizes, 0.9, axis=0, method="higher")
    sides = np.minimum(-(-usual // STRIDES[-1]) * STRIDES[-1], recipe.canvas)
    return recipe.model_copy(update={"canvas": tuple(sides.tolist())})


def _usual_recipe(architecture: Architecture) -> Recipe:
    if is_ssd(architecture):
        return EFE_SSD
    recipe = Recipe(architecture=architecture, canvas=default_canvas(architecture))
    if architecture.backbone and is_transformer(architecture.backbone):
        return recipe.model_copy(update={"body_rates": _TRANSFORMER_RATES})
    # ImageNet's edge filters need no retraining.
    return recipe.model_copy(update={"freeze_stride": 4 if architecture.backbone else 0})
