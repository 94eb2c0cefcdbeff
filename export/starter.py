"""The starter model, from labelled frames to a model repository. Run it again to resume.

    python export/starter.py DATASET runs/starter

DATASET is the pipe-defects set that the model card describes, in YOLO format. The bundle is
written to `bundle` in the given folder, and the repository to `repository`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from safetensors.torch import load_file, save_file

from sewerlens.cli.console import say
from sewerlens.cli.train import read_dataset, train_with_progress, training_progress
from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.files import staged
from sewerlens.core.manifest import Architecture, Provenance
from sewerlens.datasets.dataset import Dataset
from sewerlens.export.repository import export_repository
from sewerlens.rendering.stills import render_stills
from sewerlens.training.checkpoint import load_checkpoint, save_checkpoint
from sewerlens.training.loop import StepReport
from sewerlens.training.recipe import Recipe
from sewerlens.training.run import run_training
from sewerlens.training.train import pack_checkpoint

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
# By its end the network knows these few frames by heart. Blending in its earlier self undoes that.
EARLY_EPOCH, EARLY_SHARE = 15.5, 0.4

# The short stage: at full size, with a few rendered frames so that the demo works.
FINISH = MAIN.model_copy(
    update={
        "epochs": 3,
        "learning_rate": 2e-4,
        "finish": 0.34,
        "canvas_steps": (0,),
        "iou_threshold": 0.5,
        "seed": 1,
    }
)
RENDERED_FRAMES = 120
# Sound pipe is most of a survey but 2% of the dataset, so its frames are shown more often.
SOUND_REPEATS = 2


def train_main(dataset: Dataset, folder: Path) -> Bundle:
    """The long stage, packed as the blend of its early and final weights."""
    early, final, blend = (folder / f"{name}.safetensors" for name in ("early", "final", "blend"))
    with training_progress() as show:

        def on_step(step: StepReport) -> None:
            show(step)
            if step.epochs >= EARLY_EPOCH and not early.exists():
                with staged(early) as draft:
                    weights = step.average.state_dict()
                    save_file(
                        {name: one.cpu().contiguous() for name, one in weights.items()}, draft
                    )

        run_training(dataset, MAIN, final, on_step=on_step)
    state, tensors = load_checkpoint(final)
    for name, weights in load_file(early).items():
        if weights.is_floating_point():
            tensors[f"average.{name}"].lerp_(weights, EARLY_SHARE)
    save_checkpoint(blend, state, tensors)
    return pack_checkpoint(blend, dataset, folder / "main", say)


def main() -> None:
    """Run both stages, and export."""
    parser = argparse.ArgumentParser(description="Train and export the starter model.")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rendered", type=int, default=RENDERED_FRAMES, help="frames to add")
    arguments = parser.parse_args()
    folder = arguments.folder

    real = read_dataset(arguments.dataset)
    first = Bundle.open(folder / "main") if (folder / "main").exists() else train_main(real, folder)
    rendered = render_stills(folder / "rendered", arguments.rendered, real.classes, seed=1)
    sound = [frame for frame in real.split("train") if not len(frame.class_ids)]
    frames = real.split("train") + sound * SOUND_REPEATS + rendered
    mixed = replace(real, splits=real.splits | {"train": frames})
    starter = train_with_progress(mixed, FINISH, folder / "bundle", first)
    export_repository({DEFAULT_MODEL_NAME: starter}, folder / "repository")


if __name__ == "__main__":
    main()
