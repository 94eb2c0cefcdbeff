"""The starter model, from labelled frames to a model repository. Run it again to resume.

    python export/starter.py DATASET runs/starter

DATASET is the pipe-defects set that the model card describes. The bundle is written to `bundle` in
the given folder, and the repository to `repository`. It needs a GPU: see the model card.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from sewerlens.cli.train import read_dataset, train_with_progress, training_progress
from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.manifest import Architecture, Provenance
from sewerlens.datasets.dataset import Dataset
from sewerlens.export.repository import export_repository
from sewerlens.rendering.stills import render_stills
from sewerlens.training.recipe import Augmentation, Recipe
from sewerlens.training.run import run_training
from sewerlens.training.train import checkpoint_for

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

# Other cameras' colours, captions and faults, and arrows that point at nothing.
AUGMENTATION = Augmentation(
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
TEACHER = Recipe(
    architecture=Architecture(name="yolox-s", backbone="vit_base_patch14_dinov2.lvd142m"),
    canvas=(288, 224),
    epochs=20,
    batch_size=32,
    body_rates=(0.003, 0.025),
    warmup=0.08,
    finish=0.2,
    augmentation=AUGMENTATION,
    iou_threshold=0.5,
)
PUPIL = Recipe(
    architecture=Architecture(name="yolox-nano", backbone="resnet18.a1_in1k"),
    canvas=TEACHER.canvas,
    epochs=250,
    batch_size=64,
    learning_rate=2e-3,
    finish=0.1,
    augmentation=AUGMENTATION.model_copy(update={"mixup": 0.15, "mixup_scale": (0.8, 1.3)}),
    iou_threshold=0.5,
    provenance=PROVENANCE,
)
RENDERED_FRAMES = 120


def with_scarce_frames_repeated(real: Dataset, folder: Path) -> Dataset:
    """Sound pipe three times and roots twice, and a few rendered frames so that the demo works."""
    train = real.split("train")
    sound = [frame for frame in train if not len(frame.class_ids)]
    roots = [frame for frame in train if real.classes.index("roots") in frame.class_ids]
    rendered = render_stills(folder / "rendered", RENDERED_FRAMES, real.classes, seed=1)
    return replace(real, splits=real.splits | {"train": train + sound * 2 + roots + rendered})


def main() -> None:
    """Train the teacher and then its pupil, and export the pupil."""
    parser = argparse.ArgumentParser(description="Train and export the starter model.")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    folder = arguments.folder

    if not (folder / "bundle").exists():
        dataset = with_scarce_frames_repeated(read_dataset(arguments.dataset), folder)
        teacher = checkpoint_for(folder / "teacher")
        with training_progress() as show:
            run_training(dataset, TEACHER, teacher, on_step=show)
        train_with_progress(dataset, PUPIL, folder / "bundle", teacher=teacher)
    export_repository({DEFAULT_MODEL_NAME: Bundle.open(folder / "bundle")}, folder / "repository")


if __name__ == "__main__":
    main()
