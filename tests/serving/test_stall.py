import signal
import sys
import time

import psutil

from support.commands import wait_until

STAGE = """
import os, signal, time
from sewerlens.serving.health.stall import StallGuard
now = 100  # It moves only as the script says, however busy the machine is.
time.monotonic = lambda: now
guard = StallGuard()
def freeze():
    global now
    os.kill(os.getpid(), signal.SIGSTOP)
    now += 1.2
def idle():
    global now
    while guard._tick[0] < now: time.sleep(0.01)
    now += 0.6
    while guard._tick[0] < now or signal.getitimer(signal.ITIMER_REAL)[0]: time.sleep(0.01)
"""
STATUSES = {
    "with guard: freeze()": 1,
    "freeze()\nwith guard: pass": 1,
    "with guard: pass\nfreeze()": -signal.SIGALRM,
    "with guard: pass\nidle(); freeze(); idle()\nwith guard: pass": 0,
}


def test_a_stage_ends_only_if_it_was_frozen_over_a_request():
    stages = {one: psutil.Popen([sys.executable, "-c", STAGE + one]) for one in STATUSES}
    try:
        wait_until(lambda: all(one.status() == psutil.STATUS_STOPPED for one in stages.values()))
        time.sleep(1.2)  # At least, for the kernel's alarm.
    finally:
        for stage in stages.values():
            stage.resume()
    assert {script: stage.wait() for script, stage in stages.items()} == STATUSES
