"""Every setting of a training run."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from sewerlens.core.contract import Resize
from sewerlens.core.manifest import Architecture, Fraction, Provenance, Record

CANVAS_STEP = 32


class Augmentation(Record):
    """How frames are varied; docs/training.md describes each field."""

    mosaic: Fraction = 0.5
    mixup: Fraction = 0.0
    mixup_scale: tuple[PositiveFloat, PositiveFloat] = (0.8, 1.6)
    scale: tuple[PositiveFloat, PositiveFloat] = (0.65, 1.4)
    aspect: Fraction = 0.0
    degrees: float = 5.0
    shear: float = 2.0
    translate: Fraction = 0.1
    flip: Fraction = 0.5
    hue: Fraction = 0.05
    saturation: Fraction = 0.6
    brightness: Fraction = 0.4
    cast: Fraction = 0.0
    grey: Fraction = 0.1
    caption: Fraction = 0.0
    bars: Fraction = 0.0
    arrow: Fraction = 0.0
    degrade: Fraction = 0.0
    wall: Fraction = 0.0
    blank: Fraction = 0.005


NO_AUGMENTATION = Augmentation.model_validate(
    dict.fromkeys(Augmentation.model_fields, 0) | {"scale": (1, 1), "mixup_scale": (1, 1)}
)


class Distillation(Record):
    """The weights of the labels, a teacher's output and its features in a pupil's loss.

    If any `parts` of the dataset are named, the teacher is asked only about their frames.
    A pupil that was `pruned` from its teacher imitates each of the backbone's maps as it is.
    """

    labels: NonNegativeFloat = 0.5
    output: NonNegativeFloat = 1.0
    features: NonNegativeFloat = 50.0
    parts: tuple[str, ...] = ()
    pruned: bool = False


class Filling(Record):
    """How far a network's word is taken for a class that nobody boxed.

    From a score of `sure` its box becomes a label. From `doubtful` up to that, the class stays
    unknown there.
    """

    sure: Fraction = 0.4
    doubtful: Fraction = 0.1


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
    body_rates: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    momentum: float = Field(default=0.9, gt=0, lt=1)
    weight_decay: NonNegativeFloat = 0.05
    fp16: bool = False
    warmup: Fraction = 0.03
    finish: Fraction = 0.15
    balance: Fraction = 0.0
    canvas_steps: tuple[int, ...] = Field(default=(0,), min_length=1)
    freeze_stride: Literal[0, 2, 4] = 0
    focal_alpha: Fraction = 0.25
    focal_gamma: NonNegativeFloat = 3.0
    frame_weight: NonNegativeFloat = 0.0
    augmentation: Augmentation = Augmentation()
    finish_augmentation: Augmentation | None = None
    distillation: Distillation = Distillation()
    filling: Filling | None = None
    seed: int = Field(default=0, ge=0)
    min_score: Fraction | None = None
    iou_threshold: Fraction = 0.65
    provenance: Provenance = Provenance()

    def canvas_grown_by(self, steps: int) -> tuple[int, int]:
        """The width and height for one of `canvas_steps`."""
        return self.canvas[0] + steps * CANVAS_STEP, self.canvas[1] + steps * CANVAS_STEP
