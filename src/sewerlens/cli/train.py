"""`sewerlens train` and `sewerlens pack`."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sewerlens.cli.console import progress_bar, say
from sewerlens.cli.evaluation_tables import print_comparison, print_precision
from sewerlens.core.errors import UsageError
from sewerlens.core.extras import require

if TYPE_CHECKING:
    from sewerlens.core.bundle import Bundle
    from sewerlens.datasets.dataset import Dataset
    from sewerlens.training.comparison import Comparison
    from sewerlens.training.loop import StepReport

Out = Annotated[Path, typer.Option(metavar="BUNDLE", help="A new folder for the bundle.")]
Datasets = Annotated[
    list[Path], typer.Argument(metavar="DATASET...", help="One or more datasets' folders or files.")
]
Canvas = Annotated[str | None, typer.Option(metavar="WxH", help="The network's input size.")]
Licence = Annotated[str, typer.Option(help="Of the weights, for the manifest.")]
Credits = Annotated[list[str] | None, typer.Option(help="Whose frames these are; repeatable.")]


def train(
    locations: Datasets,
    out: Out,
    network: Annotated[
        str | None, typer.Option(help="efe-ssd, ssd, or yolox-nano, -tiny, -s, -m, -l or -x.")
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(help="A timm model with ImageNet weights, such as resnet18.a1_in1k."),
    ] = None,
    parent: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="BUNDLE", help="Fine-tune this bundle, 'starter' or 'starter-fast'."
        ),
    ] = None,
    keep_classes: Annotated[
        bool,
        typer.Option(
            "--keep-classes/--drop-classes", help="With --from: those that the dataset lacks."
        ),
    ] = True,
    paper: Annotated[
        str | None, typer.Option("--recipe", help="A paper's settings: efe-ssd or s-bird.")
    ] = None,
    teacher: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A checkpoint or bundle to learn from as well."),
    ] = None,
    canvas: Canvas = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the frames.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Fit the schedule into this time.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Frames in a step.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="The schedule's peak.")] = None,
    focal_gamma: Annotated[float | None, typer.Option(help="EFE-SSD's; 3 by default.")] = None,
    balance: Annotated[
        float | None, typer.Option(help="Repeat small parts: from 0, never, to 1, equal shares.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="0 by default.")] = None,
    licence: Licence = "unspecified",
    credit: Credits = None,
    compare: Annotated[
        bool, typer.Option(help="With --from: end by comparing both models on held-back frames.")
    ] = True,
) -> None:
    """Train a detector on labelled frames and pack it. After a kill, the same command resumes."""
    require("train", "Training")
    from sewerlens.jobs import train as job

    comparisons: list[Comparison] = []
    with training_progress() as on_step:
        bundle = job.train(
            locations,
            out,
            parent,
            network=network,
            backbone=backbone,
            recipe=paper,
            teacher=teacher,
            keep_classes=keep_classes,
            canvas=parse_canvas(canvas) if canvas else None,
            epochs=epochs,
            minutes=minutes,
            batch_size=batch_size,
            learning_rate=learning_rate,
            focal_gamma=focal_gamma,
            balance=balance,
            seed=seed,
            licence=licence,
            credits=credit or (),
            on_step=on_step,
            on_message=say,
            compare=compare,
            on_comparison=comparisons.append,
        )
    describe(bundle)
    for comparison in comparisons:
        print(f"On the '{comparison.split}' frames, which it was not trained on:")
        print_comparison({"before": comparison.before, "after": comparison.after})
        print(comparison.verdict)


def pack(
    checkpoint: Annotated[Path, typer.Argument(help="A run's .checkpoint.safetensors file.")],
    locations: Datasets,
    out: Annotated[
        Path | None,
        typer.Option(metavar="BUNDLE", help="By default, the one that the run was to make."),
    ] = None,
    canvas: Canvas = None,
) -> None:
    """Pack a checkpoint as a bundle: export, calibrate INT8, check and measure."""
    require("train", "Packing")
    from sewerlens.training.train import bundle_for, pack_checkpoint

    sides = parse_canvas(canvas) if canvas else None
    dataset = read_dataset(*locations)
    describe(pack_checkpoint(checkpoint, dataset, out or bundle_for(checkpoint), say, sides))


def read_dataset(*locations: Path) -> "Dataset":
    """Read datasets as one, and tell what was left out or corrected."""
    from sewerlens.datasets import read

    dataset = read.read_datasets(locations)
    for note in dataset.notes:
        say(note)
    return dataset


@contextmanager
def training_progress() -> Iterator[Callable[["StepReport"], None]]:
    """Gives an `on_step` that moves a progress bar, and prints a line for each validation."""
    from sewerlens.jobs.train import announce_validation, step_note

    with progress_bar("Training", 1) as show:

        def on_step(step: "StepReport") -> None:
            show(step.progress, step_note(step))
            announce_validation(step, say)

        yield on_step


def parse_canvas(text: str) -> tuple[int, int]:
    """`640x512`, or `640` for a square."""
    if not (sides := re.fullmatch(r"(\d+)(?:[xX](\d+))?", text)):
        raise UsageError(f"the canvas must be given as WIDTHxHEIGHT, not '{text}'")
    return int(sides[1]), int(sides[2] or sides[1])


def describe(bundle: "Bundle") -> None:
    """Print what packing measured."""
    manifest = bundle.manifest
    if not manifest.accuracy:
        served = f"in {manifest.precision.upper()}, from a score of {manifest.min_score:g}"
        print(f"Packed {bundle.folder} as model {manifest.model_id}, with no mAP; served {served}")
        return
    figures = ", ".join(
        f"{name.upper()} {one.map50:.3f}" for name, one in manifest.accuracy.items()
    )
    print(f"Packed {bundle.folder} as model {manifest.model_id}; val mAP50: {figures}")
    print(f"It is served in {manifest.precision.upper()}, from a score of {manifest.min_score:g}:")
    defects = [known.label for known in manifest.classes if known.kind == "defect"]
    print_precision(manifest.accuracy[manifest.precision].model_dump(), defects)
