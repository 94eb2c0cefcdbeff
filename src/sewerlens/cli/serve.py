"""`sewerlens serve`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from sewerlens.cli import options
from sewerlens.core.contract import DEFAULT_MODEL_NAME, DEFAULT_PORT


def serve(
    repository: Annotated[
        Path | None,
        typer.Argument(help=f"An exported repository, {options.BUNDLE_HELP}."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    triton_log: options.TritonLog = False,
) -> None:
    """Run Triton on this machine's loopback address, until Ctrl-C. A network needs the image."""
    from sewerlens.core.bundle import MANIFEST
    from sewerlens.detection.connect import serve_bundles
    from sewerlens.serving.embedded.server import EmbeddedServer

    if repository is None or (repository / MANIFEST).exists():
        server = serve_bundles(
            {DEFAULT_MODEL_NAME: repository or "starter"}, port=port, show_log=triton_log
        )
    else:
        server = EmbeddedServer(repository, port, show_log=triton_log)
    with contextlib.suppress(KeyboardInterrupt), server:
        print(f"Serving {', '.join(server.model_names)} over gRPC, ready at {server.address}")
        server.wait()
