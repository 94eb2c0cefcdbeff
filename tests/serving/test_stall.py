import signal
import sys
import time

import psutil

from support.commands import wait_until

STAGE = """
import os, signal, time
from sewerlens.serving.health.stall import StallGuard
guard = StallGuard()
def freeze(): os.kill(os.getpid(), signal.SIGSTOP)
"""
STATUSES = {
    "with guard: freeze()": 1,
    "freeze()\nwith guard: pass": 1,
    "with guard: pass\nfreeze()": -signal.SIGALRM,
    "with guard: pass\ntime.sleep(0.6); freeze(); time.sleep(0.6)\nwith guard: pass": 0,
}


def test_a_stage_ends_only_if_it_was_frozen_over_a_request():
    stages = {one: psutil.Popen([sys.executable, "-c", STAGE + one]) for one in STATUSES}
    try:
        wait_until(lambda: all(one.status() == psutil.STATUS_STOPPED for one in stages.values()))
        time.sleep(1.2)
    finally:
        for stage in stages.values():
            stage.resume()
    assert {script: stage.wait() for script, stage in stages.items()} == STATUSES
