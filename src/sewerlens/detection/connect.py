"""A client for the server that a user named, or for one started for the occasion."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from sewerlens.client.client import DEFAULT_TIMEOUT_SECONDS, Client
from sewerlens.core.access import Endpoint
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.errors import UsageError
from sewerlens.serving.embedded.wheel import TritonWheel

if TYPE_CHECKING:
    from sewerlens.core.manifest import Precision
    from sewerlens.serving.embedded.server import EmbeddedServer


@contextmanager
def connect(
    server: str | Endpoint | None = None,
    model: str | os.PathLike[str] | None = None,
    *,
    model_name: str = DEFAULT_MODEL_NAME,
    precision: "Precision | None" = None,
    triton_log: bool = False,
) -> Iterator[Client]:
    """A `Client` of `server`, or of an embedded Triton that lasts as long as the `with` block.

    Args:
        server: HOST:PORT of a running server.
        model: The bundle for the embedded server; the starter by default.
        model_name: The ensemble to call.
        precision: For the embedded server; the bundle's own by default.
        triton_log: Whether to show the embedded server's log on standard error.
    """
    models = [model] if model else []
    with connect_all(
        server, models, [model_name], precision=precision, triton_log=triton_log
    ) as clients:
        yield clients[0]


@contextmanager
def connect_all(
    server: str | Endpoint | None,
    models: Sequence[str | os.PathLike[str]],
    model_names: Sequence[str],
    *,
    precision: "Precision | None" = None,
    triton_log: bool = False,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    meanwhile: Callable[[], None] | None = None,
) -> Iterator[list[Client]]:
    """Like `connect`, with a client for each of a server's `model_names`, or each of `models`."""
    if server and (models or precision):
        raise UsageError("a running server has its own model and precision; give one or the other")
    names = list(dict.fromkeys(model_names)) or [DEFAULT_MODEL_NAME]
    with ExitStack() as stack:
        if not server:
            bundles = name_bundles(models, model_names)
            names = list(bundles)
            server = stack.enter_context(
                serve_bundles(bundles, precision, show_log=triton_log, meanwhile=meanwhile)
            ).address
        to = Endpoint(server) if isinstance(server, str) else server
        yield [
            stack.enter_context(Client(to.address, name, timeout, key=to.key, tls=to.tls))
            for name in names
        ]


def name_bundles(
    models: Sequence[str | os.PathLike[str]], model_names: Sequence[str]
) -> dict[str, str | os.PathLike[str]]:
    """The bundles for an embedded server, by the name that each is to be served under."""
    folders = list(models) or ["starter"]
    numbered = (f"{DEFAULT_MODEL_NAME}_{number + 1}" for number in range(1, len(folders)))
    names = list(dict.fromkeys(model_names)) or [DEFAULT_MODEL_NAME, *numbered]
    if len(names) != len(folders):
        raise UsageError("without --server, give one --model for each --model-name")
    return dict(zip(names, folders, strict=True))


def serve_bundles(
    folders: Mapping[str, str | os.PathLike[str]],
    precision: "Precision | None" = None,
    port: int = 0,
    *,
    show_log: bool = False,
    meanwhile: Callable[[], None] | None = None,
) -> "EmbeddedServer":
    """An embedded server, not yet started, with an ensemble for each bundle, by model name."""
    TritonWheel.find()  # Says what is missing, before an import below fails on it.
    from sewerlens.core.bundle import Bundle
    from sewerlens.exporting.embedded import write_embedded
    from sewerlens.serving.embedded.server import EmbeddedServer

    bundles = {name: Bundle.open(folder) for name, folder in folders.items()}
    return EmbeddedServer(
        lambda out: write_embedded(bundles, precision, out),
        port,
        show_log=show_log,
        meanwhile=meanwhile,
    )
