"""The starter model, from labelled frames to a model repository. Run it again to resume.

    python export/starter.py DATASET runs/starter

DATASET is the pipe-defects set that the model card describes, in YOLO format. The bundle is
written to `bundle` in the given folder, and the repository to `repository`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from sewerlens.cli.train import read_dataset, train_with_progress
from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.manifest import Architecture, Provenance
from sewerlens.datasets.dataset import Dataset
from sewerlens.export.repository import export_repository
from sewerlens.rendering.stills import render_stills
from sewerlens.training.recipe import Recipe

PROVENANCE = Provenance(
    licence="CC-BY-NC-SA-4.0",
    credits=(
        "Pipeline Defect Dataset, Mir Md Musleh Uddin Shaeek, 2024, doi:10.34740/KAGGLE/DS/5294466",
        "Frames collected in github.com/SobhanRjz/DL_Detectron2 (model-labelled)",
        "Co-UDlabs/sewer_defects, Kazemi and Tait, University of Sheffield (model-labelled)",
        "ImageNet weights of timm's resnet18.a1_in1k (Apache-2.0)",
    ),
)

# The long stage: real frames only, with mosaics, half of the batches on a smaller canvas.
MAIN = Recipe(
    architecture=Architecture(name="yolox-nano", backbone="resnet18.a1_in1k"),
    canvas=(288, 224),
    epochs=40,
    warmup=0.05,
    finish=0,
    canvas_steps=(-1, 0),
    freeze_stride=4,
    provenance=PROVENANCE,
)
# The short stage: whole frames at full size, with a few rendered ones so that the demo works.
FINISH = MAIN.model_copy(update={"epochs": 4, "finish": 1.0, "learning_rate": 3e-4, "seed": 1})
RENDERED_FRAMES = 120
# Sound pipe is most of a survey but 2% of the dataset, so its frames are shown more often.
SOUND_REPEATS = 2


def stage(dataset: Dataset, recipe: Recipe, out: Path, parent: Bundle | None = None) -> Bundle:
    """Train one stage, unless an earlier run finished it."""
    return Bundle.open(out) if out.exists() else train_with_progress(dataset, recipe, out, parent)


def main() -> None:
    """Run both stages, and export."""
    parser = argparse.ArgumentParser(description="Train and export the starter model.")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rendered", type=int, default=RENDERED_FRAMES, help="frames to add")
    arguments = parser.parse_args()
    folder = arguments.folder

    real = read_dataset(arguments.dataset)
    first = stage(real, MAIN, folder / "main")
    rendered = render_stills(folder / "rendered", arguments.rendered, real.classes, seed=1)
    sound = [frame for frame in real.split("train") if not len(frame.class_ids)]
    frames = real.split("train") + sound * SOUND_REPEATS + rendered
    mixed = replace(real, splits=real.splits | {"train": frames})
    starter = stage(mixed, FINISH, folder / "bundle", first)
    export_repository({DEFAULT_MODEL_NAME: starter}, folder / "repository")


if __name__ == "__main__":
    main()
