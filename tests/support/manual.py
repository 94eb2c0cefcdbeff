"""Reads the manual and runs its examples. docs/development.md says how they are marked."""

import doctest
import io
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from sewerlens.cli.app import run
from support.commands import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks_of(page):
    """The fenced blocks, each with its `info` and `content`."""
    return [token for token in tokens_of(page) if token.type == "fence"]


def commands_in(text):
    """Each command of a `console` block, with the output below it."""
    parts = re.split(r"^\$ (.*)\n", text.replace("\\\n", ""), flags=re.MULTILINE)
    assert len(parts) > 1, f"no line starts with $ in:\n{text}"
    return list(zip(parts[1::2], parts[2::2], strict=True))


class Reader:
    """Follows a page's examples in the current folder.

    Args:
        address: Stands in for the manual's `localhost:8001`.
        provide: Is given each example first, to lay out the files that it starts from.
    """

    def __init__(self, address, provide):
        self._address = address
        self._provide = provide
        self._names = {}

    def follow(self, block):
        text = block.content.replace("localhost:8001", self._address)
        if title := re.search(r'title="(.+)"', block.info):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(text)
            self._provide(text if title[1].endswith(".py") else "")
        elif block.info == "console":
            for command, shown in commands_in(text):
                self._check_command(command, shown)
        elif block.info == "pycon":
            self._check_python(text)

    def _check_command(self, command, shown):
        self._provide(command)
        status, printed = _run(command)
        transcript = f"$ {command}\n{printed}"
        failure = re.search(r"# exits with (\d)$", command)
        assert status == (int(failure[1]) if failure else 0), transcript
        is_same = doctest.OutputChecker().check_output(shown.strip(), printed.strip(), _LOOSELY)
        assert is_same, f"{transcript}\nbut the page shows\n{shown}"

    def _check_python(self, text):
        test = doctest.DocTestParser().get_doctest(text, self._names, "example", None, 0)
        assert test.examples, f"no line starts with >>> in:\n{text}"
        self._provide("".join(example.source for example in test.examples))
        report = io.StringIO()
        runner = doctest.DocTestRunner(verbose=False, optionflags=_LOOSELY)
        assert not runner.run(test, out=report.write, clear_globs=False).failed, report.getvalue()
        self._names = test.globs


def _run(command):
    """The exit status, and both streams as a terminal would show them."""
    program, *arguments = shlex.split(command, comments=True)
    if program != "sewerlens":
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"PATH": path},
            timeout=600,
        )
        return done.returncode, done.stdout
    terminal = io.StringIO()
    with redirect_stdout(terminal), redirect_stderr(terminal), pytest.raises(SystemExit) as ending:
        run(arguments)
    return ending.value.code or 0, terminal.getvalue()
