"""Loaded by the tests' Dask workers, so that each mishap comes at a known step.

A file in the worker's current folder asks for one, and is removed when it has happened.
"""

import os
import signal
import sys
import time
from pathlib import Path

import psutil

from sewerlens.survey.archive import worker


def is_asked_for(mishap):
    try:
        os.unlink(mishap)
    except FileNotFoundError:
        return False
    return True


def kill_server():
    """The one whose process id the file has, or else the worker's own, once it has one."""
    try:
        named = Path("kill-server").read_text()
    except FileNotFoundError:
        return
    own = (one for one in psutil.Process().children(True) if one.name() == "tritonserver")
    server = psutil.Process(int(named)) if named else next(own, None)
    if server and is_asked_for("kill-server"):
        server.kill()


def hold():
    """Until the file goes, and the worker has noticed that the command has ended."""
    while Path("hold").exists() or worker._sessions:
        time.sleep(0.05)


def on_event(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("report/report.html"):
        if is_asked_for("die-while-writing"):
            os.kill(os.getpid(), signal.SIGKILL)
    elif event == "os.mkdir" and str(arguments[0]).endswith("/records"):
        kill_server()
        if Path("hold").exists():
            hold()
    elif event == "open" and str(arguments[0]).endswith("killer.mp4"):
        os.kill(os.getpid(), signal.SIGKILL)


def dask_setup(_):
    sys.addaudithook(on_event)
