"""The key and TLS options, which every command that takes `--server` gets."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from sewerlens.core.access import KEY_VARIABLE, Endpoint, Tls
from sewerlens.core.errors import UsageError
from sewerlens.core.text import read_text


def _option(name: str, text: str) -> Any:
    variable = f"SEWERLENS_{name.replace('-', '_').upper()}"
    return typer.Option(f"--{name}", envvar=variable, help=text, rich_help_panel="With --server")


def _endpoint(
    address: str,
    *,
    key_file: Annotated[
        Path | None, _option("key-file", f"Holds the access key; or set {KEY_VARIABLE}.")
    ] = None,
    tls: Annotated[bool, _option("tls", "Encrypt; any --tls-* option implies it.")] = False,
    tls_ca: Annotated[Path | None, _option("tls-ca", "The server's authority (PEM).")] = None,
    tls_cert: Annotated[Path | None, _option("tls-cert", "Yours, for mutual TLS (PEM).")] = None,
    tls_key: Annotated[Path | None, _option("tls-key", "The private key of --tls-cert.")] = None,
    tls_server_name: Annotated[
        str | None, _option("tls-server-name", "The name in the server's certificate.")
    ] = None,
) -> Endpoint:
    settings = Tls(tls_ca, tls_cert, tls_key, tls_server_name)
    key = _read_key(key_file) if key_file else os.getenv(KEY_VARIABLE)
    return Endpoint(address, key, settings if tls or settings != Tls() else None)


def _read_key(path: Path) -> str:
    key = read_text(path, UsageError).content.strip()
    if not key:
        raise UsageError(f"{path} holds no key")
    return key


def with_access(command: Callable[..., None]) -> Callable[..., None]:
    """The command with these options, which reach it inside its `server`, if it has one."""
    signature = inspect.signature(command)
    if "server" not in signature.parameters:
        return command
    _, *added = inspect.signature(_endpoint).parameters.values()

    @functools.wraps(command)
    def run(server: Endpoint | None, **given: Any) -> None:
        access = {parameter.name: given.pop(parameter.name) for parameter in added}
        command(server=_endpoint(server.address, **access) if server else None, **given)

    parameters = [*signature.parameters.values(), *added]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
