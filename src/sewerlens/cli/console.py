"""Messages and progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def printable(text: object) -> str:
    """With control characters escaped, so that a file's name cannot steer the terminal."""
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in str(text))


def say(message: object) -> None:
    """One line for a person."""
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_bar(
    title: str, total: float, *, time_left: bool = True
) -> Iterator[Callable[[float, str], None]]:
    """Gives a function of (amount done, note). Only a terminal is shown the bar."""
    if not sys.stderr.isatty():
        yield lambda done, note: None
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    with Progress(
        *Progress.get_default_columns()[: None if time_left else -1],
        TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note: bar.update(task, completed=done, note=printable(note))
