"""The two papers' recipes. docs/papers.md says where each value comes from."""

from sewerlens.core.manifest import Architecture
from sewerlens.training.recipe import NO_AUGMENTATION, Augmentation, Recipe

# The paper fixes the canvas, the loss and the lack of augmentation, and gives no schedule.
EFE_SSD = Recipe(
    architecture=Architecture(name="efe-ssd"),
    canvas=(300, 300),
    resize="stretch",
    epochs=20,
    batch_size=32,
    learning_rate=3e-4,
    warmup=0.05,
    finish=0,
    freeze_stride=4,
    focal_alpha=0.25,
    focal_gamma=3,
    augmentation=NO_AUGMENTATION,
    iou_threshold=0.45,
)

_YOLOX_PLAIN = NO_AUGMENTATION.model_dump() | {
    "flip": 0.5,
    "hue": 0.015,
    "saturation": 0.7,
    "brightness": 0.4,
}
_TABLE_6 = {
    "degrees": 10,
    "translate": 0.1,
    "scale": (0.1, 2),
    "mixup_scale": (0.8, 1.6),
    "shear": 2,
}

# Table 6, and YOLOX's own defaults where the table is silent.
S_BIRD = Recipe(
    architecture=Architecture(name="yolox-s"),
    canvas=(640, 640),
    canvas_steps=tuple(size - 640 // 32 for size in range(14, 26 + 1)),
    resize="stretch",
    epochs=300,
    batch_size=16,
    fp16=True,
    optimizer="sgd",
    learning_rate=0.01 / 64 * 16,
    momentum=0.9,
    weight_decay=0.0005,
    warmup=5 / 300,
    finish=15 / 300,
    augmentation=Augmentation.model_validate(_YOLOX_PLAIN | _TABLE_6 | {"mosaic": 1, "mixup": 1}),
    finish_augmentation=Augmentation.model_validate(_YOLOX_PLAIN),
    iou_threshold=0.65,
)

PAPERS = {"efe-ssd": EFE_SSD, "s-bird": S_BIRD}
