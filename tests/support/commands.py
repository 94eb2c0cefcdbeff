import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "sewerlens"]

# Real footage cannot be redistributed, so tests that need it look beside the checkout.
REAL_DATA = ROOT.parent / "shared" / "data"
needs_real_data = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="no real footage here")


def sewerlens(*arguments, without=(), **options):
    """Run the command as a user would; modules named in `without` cannot be imported."""
    command = COMMAND
    if without:
        hide = f"import sys; sys.modules.update(dict.fromkeys({list(without)}))"
        command = [sys.executable, "-c", f"{hide}; import sewerlens.__main__"]
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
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
