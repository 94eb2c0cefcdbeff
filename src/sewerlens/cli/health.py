"""`sewerlens health`."""

from typing import Annotated

import typer

from sewerlens.cli import options
from sewerlens.cli.console import printable
from sewerlens.core.access import Endpoint
from sewerlens.core.errors import ServerError, UsageError


def health(
    local: Annotated[
        bool, typer.Option("--local", help="Fail if a stage on this host is dead or hung.")
    ] = False,
    server: Annotated[
        Endpoint | None,
        typer.Option(
            parser=Endpoint, metavar="HOST:PORT", help="Fail unless each of its ensembles answers."
        ),
    ] = None,
    model_names: options.ModelNames = None,
    timeout: Annotated[float, typer.Option(help="Seconds to wait for each answer.")] = 10.0,
) -> None:
    """Check a server: from outside with a real request, or on its host without one."""
    if not (local or server):
        raise UsageError("give --local, --server HOST:PORT, or both")
    if local:
        from sewerlens.serving.health.heartbeat import read_statuses, state_dir

        statuses = read_statuses(state_dir())
        if not statuses:
            raise ServerError(f"no server is running here: no stage has a file in {state_dir()}")
        if faults := dict.fromkeys(filter(None, (status.fault() for status in statuses))):
            raise ServerError("\n".join(faults))
        print(f"{len(statuses)} stage processes are alive, and none is hung")
    if server:
        from sewerlens.client.probe import probe

        for name, model_id in probe(server, model_names or (), timeout).items():
            print(printable(f"{name} answers, with model {model_id}"))
