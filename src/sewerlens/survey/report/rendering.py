"""Fills the page templates. Everything that goes into them is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from sewerlens.core.files import staged


def _clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


@cache
def template(name: str) -> jinja2.Template:
    """One of the files in `templates`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": _clock, "spoken": lambda label: label.replace("_", " ")}
    return environment.get_template(name)


def render_to(path: Path, name: str, **values: Any) -> None:
    """Write a page piece by piece, since one with its pictures inside can be large."""
    with staged(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(template(name).generate(**values))
