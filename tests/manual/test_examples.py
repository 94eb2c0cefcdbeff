"""The manual says what the product does."""

import re
import shlex
from urllib.parse import urlsplit

import pytest
import typer

from sewerlens.cli.app import app
from support.commands import ROOT
from support.manual import PAGES, blocks_of, tokens_of

each_page = pytest.mark.parametrize("page_file", PAGES, ids=lambda path: path.stem)


@each_page
def test_the_examples_print_what_the_page_shows(page_file, reader):
    for block in blocks_of(page_file):
        reader.follow(block)


@each_page
def test_the_commands_that_are_not_run_exist(page_file):
    scripts = "".join(block.content for block in blocks_of(page_file) if block.info == "sh")
    for line in re.findall(r"^sewerlens (.*)", scripts.replace("\\\n", ""), re.MULTILINE):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known, line


def anchors_in(page_file):
    """As GitHub makes them from the headings."""
    tokens = tokens_of(page_file)
    titles = (tokens[at + 1].content for at, tag in enumerate(tokens) if tag.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_in(page_file):
    """The file and the anchor of each link or picture within the project."""
    parts = (child for token in tokens_of(page_file) for child in token.children or ())
    targets = filter(None, (part.attrGet("href") or part.attrGet("src") for part in parts))
    return [
        ((page_file.parent / link.path).resolve() if link.path else page_file, link.fragment)
        for link in map(urlsplit, targets)
        if not link.scheme
    ]


@pytest.mark.parametrize("page_file", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda path: path.stem)
def test_the_links_lead_somewhere(page_file):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links_in(page_file)
        if not path.exists() or (anchor and anchor not in anchors_in(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme, *pages = (page_file.resolve() for page_file in PAGES)
    assert set(pages) <= {path for path, _ in links_in(readme)}
