"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from sewerlens.core.access import Endpoint


def finite(value: float | None) -> float | None:
    """A range check lets NaN through."""
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("must be a finite number")
    return value


Server = Annotated[
    Endpoint | None,
    typer.Option(
        parser=Endpoint,
        metavar="HOST:PORT",
        help="A running server. Without it, one is started here.",
    ),
]
BUNDLE_HELP = "a bundle's folder, 'starter' (the default) or 'starter-fast'"
ModelName = Annotated[str, typer.Option(help="The ensemble to call on the server.")]
Model = Annotated[
    Path | None,
    typer.Option(metavar="BUNDLE", help=f"The model to serve here: {BUNDLE_HELP}."),
]
ModelNames = Annotated[
    list[str] | None,
    typer.Option("--model-name", help="An ensemble to call on the server; repeatable."),
]
Models = Annotated[
    list[Path] | None,
    typer.Option(
        "--model", metavar="BUNDLE", help=f"A model to serve here: {BUNDLE_HELP}; repeatable."
    ),
]
MinScore = Annotated[
    float | None,
    typer.Option(
        min=0, max=1, callback=finite, help="The lowest score to report; by default the model's."
    ),
]
PrecisionChoice = Annotated[
    Literal["int8", "fp32"] | None, typer.Option("--precision", help="By default the bundle's own.")
]
TritonLog = Annotated[bool, typer.Option("--triton-log", help="Show the embedded Triton's log.")]
DatasetPath = Annotated[
    Path, typer.Argument(metavar="DATASET", help="A YOLO, VOC or COCO dataset's folder or file.")
]
Codes = Annotated[
    Path | None, typer.Option(metavar="CSV", help="Your own codes: columns label, code and pacp.")
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The code page, such as cp1250, of tables not in Unicode."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
