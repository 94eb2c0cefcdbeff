"""Every setting of a training run."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from sewerlens.core.manifest import Architecture, Fraction, Provenance, Record, Resize


class Augmentation(Record):
    """How frames are varied; docs/training.md describes each field."""

    mosaic: Fraction = 0.5
    scale: tuple[PositiveFloat, PositiveFloat] = (0.65, 1.4)
    degrees: float = 5.0
    shear: float = 2.0
    translate: Fraction = 0.1
    flip: Fraction = 0.5
    hue: Fraction = 0.05
    saturation: Fraction = 0.6
    brightness: Fraction = 0.4
    grey: Fraction = 0.1
    blank: Fraction = 0.005


class Recipe(Record):
    """What to train and how; docs/training.md describes each field."""

    architecture: Architecture
    canvas: tuple[PositiveInt, PositiveInt]
    resize: Resize = "letterbox"
    epochs: PositiveInt = 100
    minutes: PositiveFloat | None = None
    batch_size: int = Field(default=16, ge=2)
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: float = Field(default=0.05, ge=0)
    warmup: Fraction = 0.03
    finish: Fraction = 0.15
    canvas_steps: tuple[int, ...] = Field(default=(0,), min_length=1)
    freeze_stride: Literal[0, 2, 4] = 0
    augmentation: Augmentation = Augmentation()
    seed: int = Field(default=0, ge=0)
    min_score: Fraction = 0.3
    iou_threshold: Fraction = 0.65
    provenance: Provenance = Provenance()
