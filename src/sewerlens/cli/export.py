"""`sewerlens export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sewerlens.cli import options
from sewerlens.cli.console import say
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.errors import UsageError
from sewerlens.core.extras import require


def export(
    out: Annotated[Path, typer.Option(metavar="REPOSITORY", help="The folder to write.")],
    bundles: Annotated[
        list[str] | None,
        typer.Argument(metavar="[[NAME=]BUNDLE]...", help="Folders, or 'starter' (the default)."),
    ] = None,
    target: Annotated[Literal["cpu"], typer.Option(help="What will run the network.")] = "cpu",
    precision: options.PrecisionChoice = None,
    cores: Annotated[
        int | None, typer.Option(min=1, help="Of the serving machine; by default this one's.")
    ] = None,
) -> None:
    """Write a Triton model repository, with one ensemble for each bundle."""
    require("server", "Export")
    from sewerlens.core.bundle import Bundle
    from sewerlens.export.repository import export_repository

    named = {}
    for argument in bundles or ["starter"]:
        name, has_name, folder = argument.partition("=")
        if not has_name or Path(argument).is_dir():
            name, folder = DEFAULT_MODEL_NAME, argument
        if name in named:
            raise UsageError(f"two bundles would be called '{name}'; name them with NAME=BUNDLE")
        named[name] = Bundle.open(folder)
    export_repository(named, out, precision, cores)
    say(f"Exported {', '.join(named)} for the {target.upper()} to {out}")
