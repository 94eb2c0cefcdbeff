"""`sewerlens demo`."""

from pathlib import Path
from typing import Annotated

import typer

from sewerlens.cli.console import say
from sewerlens.core.errors import UsageError
from sewerlens.core.extras import require


def demo(out: Annotated[Path, typer.Argument(help="The MP4 file to write.")]) -> None:
    """Render a short fly-through of a pipe with known defects, to try the other commands on."""
    require("survey", "Rendering")
    from sewerlens.rendering.clip import DEMO

    if out.exists():
        raise UsageError(f"{out} already exists")
    DEMO.write(out)
    defects = ", ".join(f"{defect.label} at {defect.distance:g} m" for defect in DEMO.defects)
    say(f"Wrote {out}. The clip is rendered, not real footage. It holds: {defects}.")
