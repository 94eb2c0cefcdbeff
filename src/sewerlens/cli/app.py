"""Gathers the commands, and turns failures into one line and an exit status."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

import typer

from sewerlens import __version__
from sewerlens.cli import (
    dataset,
    demo,
    detect,
    evaluate,
    exchange,
    export,
    health,
    importing,
    inspect,
    serve,
    train,
    watch,
)
from sewerlens.cli.access import with_access
from sewerlens.cli.console import say
from sewerlens.core.errors import SewerLensError, UsageError
from sewerlens.core.process import prepare_libraries

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    inspect.inspect,
    inspect.review,
    watch.watch,
    detect.detect,
    serve.serve,
    health.health,
    evaluate.evaluate,
    train.train,
    train.pack,
    export.export,
    demo.demo,
):
    app.command()(with_access(command))
for offline in (exchange.convert, exchange.grade, exchange.compare):
    app.command()(offline)
app.command("import")(importing.import_model)
app.add_typer(dataset.commands, name="dataset")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find defects in sewer CCTV."""


def main() -> None:
    """Set this process up for the command, and run it."""
    prepare_libraries()
    atexit.register(gc.freeze)  # Spares Python's last collections, whose memory goes anyway.
    # Unwinding, as for Ctrl-C, removes half-written outputs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    run(sys.argv[1:])


def run(arguments: list[str]) -> None:
    """Exit 0: all done; 1: some input failed; 2: wrong call."""
    try:
        app(arguments, prog_name="sewerlens")
    except SewerLensError as error:
        for line in str(error).split("\n"):
            say(line)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
