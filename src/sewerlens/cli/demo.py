"""`sewerlens demo`."""

from pathlib import Path
from typing import Annotated

import typer

from sewerlens.cli.console import progress_bar, say
from sewerlens.core.errors import UsageError
from sewerlens.core.extras import require
from sewerlens.core.files import staged


def demo(
    out: Annotated[Path, typer.Argument(help="The MP4 file to write; with --surveys, a folder.")],
    surveys: Annotated[
        int | None,
        typer.Option(min=1, help="Instead, this many in ribbed pipe, with an operator's log."),
    ] = None,
    first: Annotated[int, typer.Option(min=1, help="With --surveys: the first pipe's number.")] = 1,
) -> None:
    """Render a short fly-through of a pipe with known defects, to try the other commands on."""
    require("survey", "Rendering")
    from sewerlens.rendering.archive import LOG, write_archive
    from sewerlens.rendering.clip import DEMO

    if out.exists():
        raise UsageError(f"{out} already exists")
    if surveys:
        with staged(out) as draft, progress_bar("Rendering", surveys) as show:
            draft.mkdir()
            for done, video in enumerate(write_archive(draft, surveys, first), 1):
                show(done, video.name)
        say(f"Wrote {surveys} survey(s) and {LOG} to {out}. They are rendered, not real footage.")
        return
    DEMO.write(out)
    defects = ", ".join(f"{defect.label} at {defect.distance:g} m" for defect in DEMO.defects)
    say(f"Wrote {out}. The clip is rendered, not real footage. It holds: {defects}.")
