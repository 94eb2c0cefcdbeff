"""The models that are to inspect. Their server is started only if a frame must be inspected."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property

from sewerlens.client.client import Client
from sewerlens.core.access import Endpoint
from sewerlens.core.bundle import Bundle
from sewerlens.detection.connect import connect_all, name_bundles
from sewerlens.survey.records import ModelUsed


class ServedModels:
    """Those of a running server, with a client for each."""

    def __init__(self, clients: Sequence[Client]) -> None:
        self._clients = clients
        self._is_asked = False

    def describe(self) -> tuple[ModelUsed, ...]:
        """Which models they are. A scan asks the server again, so this follows an upgrade."""
        if not self._is_asked:
            for client in self._clients:
                client.refresh_manifest()
            self._is_asked = True
        return tuple(ModelUsed.of(client.model_name, client.manifest) for client in self._clients)

    def clients(self, meanwhile: Callable[[], None]) -> Sequence[Client]:
        """They are connected already."""
        return self._clients


class EmbeddedModels:
    """Bundles, for a server that lasts until `stack` closes."""

    def __init__(
        self,
        stack: ExitStack,
        folders: Sequence[str | os.PathLike[str]] = (),
        names: Sequence[str] = (),
        *,
        triton_log: bool = False,
    ) -> None:
        self._stack = stack
        self._folders = name_bundles(folders, names)
        self._triton_log = triton_log
        self._clients: Sequence[Client] = ()
        self._starting = threading.Lock()

    def describe(self) -> tuple[ModelUsed, ...]:
        """Which models they are, by their manifests."""
        return self._described

    def clients(self, meanwhile: Callable[[], None]) -> Sequence[Client]:
        """The first call starts the server, and does `meanwhile` while it waits."""
        with self._starting:
            self._clients = self._clients or self._stack.enter_context(
                connect_all(
                    None,
                    list(self._folders.values()),
                    list(self._folders),
                    triton_log=self._triton_log,
                    meanwhile=meanwhile,
                )
            )
        return self._clients

    @cached_property
    def _described(self) -> tuple[ModelUsed, ...]:
        bundles = self._folders.items()
        return tuple(ModelUsed.of(name, Bundle.open(folder).manifest) for name, folder in bundles)


Models = ServedModels | EmbeddedModels


def choose_models(
    stack: ExitStack,
    server: Endpoint | None,
    folders: Sequence[str | os.PathLike[str]],
    names: Sequence[str],
    *,
    triton_log: bool = False,
) -> Models:
    """As a command's options give them."""
    if server:
        return ServedModels(stack.enter_context(connect_all(server, folders, names)))
    return EmbeddedModels(stack, folders, names, triton_log=triton_log)
