"""`sewerlens import`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sewerlens.cli import options
from sewerlens.cli.console import say
from sewerlens.cli.train import Canvas, Credits, Licence, Out, describe, parse_canvas, read_dataset
from sewerlens.core.extras import require


def import_model(
    file: Annotated[Path, typer.Argument(help="A YOLOX .pth checkpoint or .onnx export.")],
    out: Out,
    classes: Annotated[
        list[str],
        typer.Option(help="Names in the model's order, with commas; or a file with one a line."),
    ],
    more_classes: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    dataset: Annotated[
        Path | None, typer.Option(help="Labelled frames, to calibrate INT8 and measure accuracy.")
    ] = None,
    canvas: Canvas = None,
    resize: Annotated[
        Literal["letterbox", "stretch"], typer.Option(help="How its training frames were fitted.")
    ] = "letterbox",
    normalisation: Annotated[
        Literal["none", "imagenet"] | None,
        typer.Option(help="Older checkpoints want imagenet. By default this is worked out."),
    ] = None,
    min_score: options.MinScore = None,
    licence: Licence = "unspecified",
    credit: Credits = None,
) -> None:
    """Pack a YOLOX model that was trained elsewhere as a bundle."""
    require("train", "Importing")
    from sewerlens.core.manifest import Provenance
    from sewerlens.packing.foreign.importer import Origin, import_yolox

    origin = Origin(
        tuple(name for given in classes + (more_classes or []) for name in _names(given)),
        parse_canvas(canvas) if canvas else None,
        resize,
        normalisation,
        min_score,
        provenance=Provenance(licence=licence, credits=tuple(credit or ())),
    )
    describe(import_yolox(file, origin, out, read_dataset(dataset) if dataset else None, say))


def _names(given: str) -> list[str]:
    from sewerlens.datasets.files import read_text

    is_file = given.lower().endswith((".txt", ".names"))
    names = read_text(Path(given)).splitlines() if is_file else given.split(",")
    return [name.strip() for name in names if name.strip()]
