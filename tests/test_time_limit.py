import os
import subprocess
import sys

import psutil

from support.commands import ROOT, wait_until

HUNG = """
import subprocess

# At import, so that it is there before the limit starts to run.
script = "trap '' TERM; sleep 600 & echo $! > pid; echo; wait"
child = subprocess.Popen(script, shell=True, stdout=-1)
child.stdout.readline()

def test_hung():
    child.wait()
"""


def test_a_hung_test_is_named_and_ended_with_its_children(tmp_path):
    def has_ended():
        try:
            return psutil.Process(int((tmp_path / "pid").read_text())).status() == "zombie"
        except psutil.NoSuchProcess:
            return True

    (tmp_path / "test_hung.py").write_text(HUNG)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "support.time_limit", "-o", "time_limit=0.2"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "test_hung.py::test_hung passed its time limit" in done.stderr
    wait_until(has_ended)
