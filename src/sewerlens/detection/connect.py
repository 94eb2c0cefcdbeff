"""A client for the server that a user named, or for one started for the occasion."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TextIO

from sewerlens.client.client import Client
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.errors import UsageError
from sewerlens.serving.wheel import TritonWheel

if TYPE_CHECKING:
    from sewerlens.core.manifest import Precision
    from sewerlens.serving.embedded import EmbeddedServer


@contextmanager
def connect(
    server: str | None = None,
    model: str | os.PathLike[str] | None = None,
    *,
    model_name: str = DEFAULT_MODEL_NAME,
    precision: "Precision | None" = None,
    triton_log: TextIO | None = None,
) -> Iterator[Client]:
    """A `Client` of `server`, or of an embedded Triton that lasts as long as the `with` block.

    Args:
        server: HOST:PORT of a running server.
        model: The bundle for the embedded server; the starter by default.
        model_name: The ensemble to call.
        precision: For the embedded server; the bundle's own by default.
        triton_log: Where to copy the embedded server's log.
    """
    if server and (model or precision):
        raise UsageError("a running server has its own model and precision; give one or the other")
    with ExitStack() as stack:
        if not server:
            bundles = {model_name: model or "starter"}
            server = stack.enter_context(serve_bundles(bundles, precision, log=triton_log)).address
        yield stack.enter_context(Client(server, model_name))


def serve_bundles(
    folders: Mapping[str, str | os.PathLike[str]],
    precision: "Precision | None" = None,
    port: int = 0,
    log: TextIO | None = None,
) -> "EmbeddedServer":
    """An embedded server, not yet started, with an ensemble for each bundle, by model name."""
    TritonWheel.find()  # Says what is missing, before an import below fails on it.
    from sewerlens.core.bundle import Bundle
    from sewerlens.export.repository import export_repository
    from sewerlens.serving.embedded import EmbeddedServer

    bundles = {name: Bundle.open(folder) for name, folder in folders.items()}
    return EmbeddedServer(lambda out: export_repository(bundles, out, precision), port, log)
