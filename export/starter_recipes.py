"""How each of the starter's networks is trained."""

from sewerlens.core.manifest import Architecture, Provenance
from sewerlens.training.recipe import Augmentation, Distillation, Filling, Recipe

PROVENANCE = Provenance(
    licence="CC-BY-NC-SA-4.0",
    credits=(
        "Pipeline Defect Dataset, Mir Md Musleh Uddin Shaeek, 2024, doi:10.34740/KAGGLE/DS/5294466",
        "Frames collected in github.com/SobhanRjz/DL_Detectron2 (model-labelled)",
        "Co-UDlabs/sewer_defects, Kazemi and Tait, University of Sheffield (model-labelled)",
        "ImageNet weights of timm's resnet18.a1_in1k (Apache-2.0)",
        "Taught by a fine-tuned DINOv2 ViT-B/14, Meta AI (Apache-2.0)",
    ),
)
_MORE_SOURCES = Provenance(
    licence=PROVENANCE.licence,
    credits=(
        '"first sewer dataset", Roboflow Universe, CC BY 4.0, through '
        "Maithili1234/Sewage-defect-detection-and-recommendation",
        "Sewer-ML, Haurum and Moeslund, CC BY-NC-SA 4.0, through "
        "allrivertosea/Sewer-Classifier-inference-method-collection and Co-UDlabs/sewer_defects "
        "(model-labelled)",
        "Swiss surveys, pascalaschwanden55-collab/sewer-studio (model-labelled)",
        "Pans in clay pipe, hamsterhooey/CCTV_Orientation_Recognition (model-labelled)",
    ),
)

# Other cameras' colours, captions and faults, and arrows that point at nothing.
_AUGMENTATION = Augmentation(
    mosaic=0.4,
    scale=(0.65, 1.45),
    aspect=0.2,
    degrees=8,
    hue=0.06,
    cast=0.12,
    caption=0.3,
    arrow=0.15,
    degrade=0.25,
    wall=0.02,
)
DINO = Recipe(
    architecture=Architecture(name="yolox-s", backbone="vit_base_patch14_dinov2.lvd142m"),
    canvas=(288, 224),
    epochs=20,
    batch_size=32,
    body_rates=(0.003, 0.025),
    warmup=0.08,
    finish=0.2,
    augmentation=_AUGMENTATION,
    iou_threshold=0.5,
)
BASE = Recipe(
    architecture=Architecture(name="yolox-nano", backbone="resnet18.a1_in1k"),
    canvas=DINO.canvas,
    epochs=250,
    batch_size=64,
    learning_rate=2e-3,
    finish=0.1,
    augmentation=_AUGMENTATION.model_copy(update={"mixup": 0.15, "mixup_scale": (0.8, 1.3)}),
    iou_threshold=0.5,
    provenance=PROVENANCE,
)
TEACHER = Recipe(
    architecture=BASE.architecture,
    canvas=BASE.canvas,
    epochs=4,
    batch_size=16,
    learning_rate=1e-3,
    body_rates=(0.1, 0.5),
    freeze_stride=4,
    balance=0.4,
    finish=0.2,
    augmentation=_AUGMENTATION.model_copy(
        update={"mosaic": 0.25, "scale": (0.75, 1.45), "bars": 0.15}
    ),
    iou_threshold=0.5,
    provenance=_MORE_SOURCES,
)
STARTER = TEACHER.model_copy(
    update={
        "canvas": (320, 256),
        "canvas_steps": (-2, -1, -1, 0),
        "epochs": 12,
        "learning_rate": 8e-4,
        "body_rates": (0.15, 0.7),
        "warmup": 0.02,
        "finish": 0.25,
        "frame_weight": 1.0,
        "filling": Filling(),
        # The base learned these frames from DINOv2, and would forget much of that on labels alone.
        "distillation": Distillation(
            labels=1, output=2, features=0, parts=("Pipeline Defect Dataset",)
        ),
        "seed": 1,
    }
)
# The share of that run at which its weights are kept, to be averaged with the last ones.
MIDWAY = 0.42
PRUNED = STARTER.model_copy(
    update={
        "architecture": BASE.architecture.model_copy(update={"thinning": 2}),
        "canvas": (192, 160),
        "canvas_steps": (0,),
        "epochs": 2,
        "learning_rate": 6e-4,
        "body_rates": (0.7, 1.0),
        "freeze_stride": 2,
        "augmentation": TEACHER.augmentation.model_copy(update={"mosaic": 0.15}),
        "filling": None,
        "distillation": Distillation(labels=0.5, output=2, features=20, pruned=True),
        "seed": 2,
    }
)
FAST = PRUNED.model_copy(
    update={
        "epochs": 12,
        "body_rates": (0.7, 1.0),
        "freeze_stride": 4,
        "balance": 0.2,
        "distillation": STARTER.distillation.model_copy(
            update={"labels": 0.5, "features": 40, "pruned": True}
        ),
        # It then flags about as many frames as the starter does.
        "min_score": 0.25,
        "seed": 3,
    }
)
FOLD = TEACHER.model_copy(update={"epochs": 1, "learning_rate": 7e-4})
FOLD_FROM_IMAGENET = TEACHER.model_copy(update={"epochs": 2})
