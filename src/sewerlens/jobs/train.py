"""`sewerlens.train`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sewerlens.core.bundle import Bundle
from sewerlens.core.errors import SewerLensError
from sewerlens.core.files import AnyPath, as_paths
from sewerlens.datasets.read import read_datasets
from sewerlens.training import train as training
from sewerlens.training.comparison import Comparison, compare_with_parent
from sewerlens.training.defaults import make_recipe, without_padding
from sewerlens.training.distillation import Teacher
from sewerlens.training.loop import StepReport


def train(
    dataset: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    model: AnyPath | None = None,
    *,
    network: str | None = None,
    backbone: str | None = None,
    recipe: str | None = None,
    teacher: AnyPath | None = None,
    keep_classes: bool = True,
    canvas: int | tuple[int, int] | None = None,
    licence: str = "unspecified",
    credits: Sequence[str] = (),
    on_step: Callable[[StepReport], None] | None = None,
    on_message: Callable[[str], None] = print,
    compare: bool = True,
    on_comparison: Callable[[Comparison], None] | None = None,
    **settings: Any,
) -> Bundle:
    """Train a detector on labelled frames and pack it. After a kill, the same call resumes.

    Args:
        dataset: A dataset's folder or file, or several.
        out: A new folder for the bundle.
        model: The bundle to fine-tune, or `starter`.
        network: The kind of network to train from nothing instead, such as `yolox-s`.
        backbone: A timm model with ImageNet weights.
        recipe: A paper's settings: `efe-ssd` or `s-bird`.
        teacher: A checkpoint or bundle to learn from as well.
        keep_classes: Whether to keep the classes of `model` that the dataset lacks.
        canvas: The network's input, as width and height, or the side of a square.
        licence: Of the weights, for the manifest.
        credits: Whose frames these are.
        on_step: Called after each step, in place of the message for each validation.
        on_message: Called with each line that a person should read.
        compare: Whether to end by comparing the new model with `model`, on held-back frames.
        on_comparison: Called with that result, in place of the message with its verdict.
        settings: Fields of `Recipe`, such as `epochs`, `minutes`, `batch_size` and `seed`. One
            that is None keeps its default.
    """
    settings = {
        "canvas": (canvas, canvas) if isinstance(canvas, int) else canvas,
        "provenance": {"licence": licence, "credits": credits},
        **settings,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    parent = Bundle.open(model) if model else None
    chosen = make_recipe(network, backbone, parent, recipe, **given)
    frames = read_datasets(as_paths(dataset))
    for note in frames.notes:
        on_message(note)
    if not (canvas or parent or recipe):
        chosen = without_padding(chosen, frames.split("train"))
    bundle = training.train(
        frames,
        chosen,
        Path(out),
        parent,
        on_step or partial(announce_validation, on_message=on_message),
        on_message,
        Teacher.open(Path(teacher)) if teacher else None,
        keep_classes=keep_classes,
    )
    if parent and compare:
        on_message("Comparing it with the model that it began from")
        try:
            comparison = compare_with_parent(parent, bundle, frames)
        except SewerLensError as error:
            on_message(f"{bundle.folder} is ready, but could not be compared: {error}")
        else:
            on_comparison(comparison) if on_comparison else on_message(comparison.verdict)
    return bundle


def step_note(step: StepReport) -> str:
    """How far training is, in a few words."""
    return f"epoch {step.epochs:.1f}, loss {step.loss:.2f}"


def announce_validation(step: StepReport, on_message: Callable[[str], None]) -> None:
    """A line for a step after which the network was measured."""
    if step.measured:
        accuracy, frames = step.measured
        figures = f"{frames.defective_named} of {frames.defective} defective frames named"
        if frames.sound:
            figures += f", {frames.sound_flagged} of {frames.sound} sound ones flagged"
        figures += f", mAP50 {accuracy.map50:.3f}" if accuracy else ""
        on_message(f"{step.progress:4.0%} {step_note(step)}; val: {figures}")
