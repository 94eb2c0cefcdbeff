"""`sewerlens export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sewerlens.cli import options
from sewerlens.cli.console import say
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.errors import BundleError, UsageError

if TYPE_CHECKING:
    from sewerlens.core.bundle import Bundle


def export(
    out: Annotated[Path, typer.Option(metavar="REPOSITORY", help="The folder to write.")],
    bundles: Annotated[
        list[str] | None,
        typer.Argument(metavar="[[NAME=]BUNDLE]...", help=f"Each is {options.BUNDLE_HELP}."),
    ] = None,
    target: Annotated[
        Literal["cpu", "tensorrt"], typer.Option(help="What will run the network.")
    ] = "cpu",
    precision: Annotated[
        Literal["int8", "fp16", "fp32"] | None,
        typer.Option(help="By default the bundle's own on a CPU, and fp16 for TensorRT."),
    ] = None,
    cores: Annotated[
        int | None, typer.Option(min=1, help="Of the serving machine; by default this one's.")
    ] = None,
    pins: Annotated[
        list[str] | None,
        typer.Option("--pin", metavar="[NAME=]MODEL_ID", help="Fail on any other; repeatable."),
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="For TensorRT plans; by default ~/.cache/sewerlens/plans.")
    ] = None,
    cuda_graphs: Annotated[
        bool, typer.Option("--cuda-graphs", help="Have Triton replay TensorRT's kernel launches.")
    ] = False,
) -> None:
    """Write a Triton model repository, with one ensemble for each bundle."""
    from sewerlens.jobs import export as job

    named = _open_bundles(bundles or ["starter"])
    _check_pins(named, pins or [])
    job.export(
        named,
        out,
        target=target,
        precision=precision,
        cores=cores,
        cache=cache,
        cuda_graphs=cuda_graphs,
        on_message=say,
    )
    say(f"Exported {', '.join(named)} for {'the CPU' if target == 'cpu' else 'TensorRT'} to {out}")


def _open_bundles(arguments: list[str]) -> dict[str, "Bundle"]:
    from sewerlens.core.bundle import Bundle

    named = {}
    for argument in arguments:
        name, has_name, folder = argument.partition("=")
        if not has_name or Path(argument).is_dir():
            name, folder = DEFAULT_MODEL_NAME, argument
        if name in named:
            raise UsageError(f"two bundles would be called '{name}'; name them with NAME=BUNDLE")
        named[name] = Bundle.open(folder)
    return named


def _check_pins(named: dict[str, "Bundle"], pins: list[str]) -> None:
    for pin in pins:
        name, _, model_id = pin.rpartition("=")
        bundle = named.get(name or DEFAULT_MODEL_NAME)
        if not bundle:
            raise UsageError(f"--pin {pin} fits no model; there are: {', '.join(named)}")
        if bundle.manifest.model_id != model_id:
            raise BundleError(
                f"{bundle.folder} is model {bundle.manifest.model_id}, not the pinned {model_id}"
            )
