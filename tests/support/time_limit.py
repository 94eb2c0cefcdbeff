"""A pytest plugin that ends a hung test, with every process that its worker has started."""

import faulthandler
import os
import threading
from contextlib import suppress

import psutil
import pytest


def pytest_addoption(parser):
    parser.addini("time_limit", "Seconds for a test and its fixtures.", type="float", default=900)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    timer = threading.Timer(item.config.getini("time_limit"), _end_worker, [item])
    timer.daemon = True
    timer.start()
    try:
        return (yield)
    finally:
        timer.cancel()


def _end_worker(item):
    """An exception would not do: it cannot interrupt C code, and clean-ups wait for children."""
    try:
        item.config.pluginmanager.getplugin("capturemanager").suspend_global_capture()
        os.write(2, f"\n{item.nodeid} passed its time limit\n".encode())
        faulthandler.dump_traceback(2)
        # All are stopped first, or the test would go on at the first one's death.
        children = psutil.Process().children(recursive=True)
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for child in reversed(children):
                with suppress(psutil.NoSuchProcess):
                    end(child)
    finally:
        os._exit(1)
