import shutil
import subprocess
import sys

import pytest

from support.commands import ROOT


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_damaged_images_harm_nothing_and_nothing_leaves_the_machine():
    command = [sys.executable, "-m", "benchmarks.faults", "mutations", "network", "--size=0.03"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert (done.returncode, done.stdout.count("| yes |")) == (0, 7), done.stdout + done.stderr
