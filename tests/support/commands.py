import csv
import io
import json
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from sewerlens.cli.app import run

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "sewerlens"]

# Real footage cannot be redistributed, so tests that need it look beside the checkout.
REAL_DATA = ROOT.parent / "shared" / "data"
needs_real_data = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="no real footage here")


def sewerlens(*arguments, cwd=".", **options):
    """Run the command. That is in this process, which saves its imports, unless there are options.

    They are `subprocess.run`'s, and `without`, which names modules that cannot be imported.
    """
    arguments = list(map(str, arguments))
    if options:
        return _in_own_process(arguments, cwd=cwd, **options)
    with (
        chdir(cwd),
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(io.StringIO()) as messages,
        pytest.raises(SystemExit) as ending,
    ):
        run(arguments)
    status = ending.value.code or 0
    return subprocess.CompletedProcess(arguments, status, output.getvalue(), messages.getvalue())


def _in_own_process(arguments, without=(), **options):
    command = COMMAND
    if without:
        hide = f"import sys; sys.modules.update(dict.fromkeys({list(without)}))"
        command = [sys.executable, "-c", f"{hide}; import sewerlens.__main__"]
    done = subprocess.run(
        [*command, *arguments], capture_output=True, text=True, timeout=600, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def terminate(process):
    """The output of a process that SIGTERM ends, or None if it has to be killed."""
    process.terminate()
    try:
        return process.communicate(timeout=120)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        return None


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    """Every file below the folder, hidden ones too, but for locks and the cache."""
    files = (path for path in folder.rglob("*") if path.is_file())
    files = (path for path in files if path.parent.name != ".sewerlens")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
