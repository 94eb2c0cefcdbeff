"""Fills the page templates. Everything that goes into them is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from sewerlens.core.drawing import colour_of
from sewerlens.core.files import staged
from sewerlens.survey.report import wording


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["zip"] = zip
    environment.filters |= {
        "clock": wording.time_text,
        "colour": colour_of,
        "file_name": wording.file_name,
        "percent": lambda share: f"{100 * share:.2f}%",
        "plural": wording.plural,
        "spoken": wording.spoken,
        "without_folders": wording.without_folders,
    }
    return environment


def template(name: str) -> jinja2.Template:
    """One of the files in `templates`."""
    return _environment().get_template(name)


def render_to(path: Path, name: str, **values: Any) -> None:
    """Write a page piece by piece, since one with its pictures inside can be large."""
    with staged(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(template(name).generate(**values))
