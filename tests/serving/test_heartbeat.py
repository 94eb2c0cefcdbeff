import os
import signal
import threading
import time
from types import SimpleNamespace

import pytest

from sewerlens import Client
from sewerlens.detection.connect import serve_bundles
from sewerlens.serving.health import heartbeat
from support.commands import sewerlens, wait_until
from support.pictures import jpeg


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv(heartbeat.STATE_DIR_VARIABLE, str(tmp_path))
    return tmp_path


def faults(state):
    return [fault for status in heartbeat.read_statuses(state) if (fault := status.fault())]


def test_health_fails_where_nothing_serves(state):
    done = sewerlens("health", "--local", without=["numpy", "grpc"])
    assert (done.returncode, done.stderr[:20]) == (1, "no server is running")
    assert sewerlens("health").returncode == 2


def test_a_dead_or_frozen_process_is_seen_and_replaced(state, caplog):
    with serve_bundles({"sewer_defects": "starter"}) as server, Client(server.address) as client:
        expected = client.detect(jpeg()).to_dict()
        assert sewerlens("health", "--local", without=["numpy", "grpc"]).returncode == 0
        for process, sent, cause in [
            ("pid", signal.SIGKILL, "is dead"),
            ("pid", signal.SIGSTOP, "is hung"),
            ("server_pid", signal.SIGKILL, "Triton stopped"),
        ]:
            caplog.clear()
            os.kill(getattr(heartbeat.read_statuses(state)[0], process), sent)
            wait_until(lambda: faults(state))
            assert all(client.detect(jpeg()).to_dict() == expected for _ in range(4))
            wait_until(lambda: not faults(state))
            assert cause in caplog.text
    assert list(state.iterdir()) == []


def test_computing_is_busy_but_waiting_is_hung(state, monkeypatch):
    monkeypatch.setattr(heartbeat, "_BEAT_SECONDS", 0.02)
    clock = SimpleNamespace(**vars(time) | {"now": 0, "monotonic": lambda: clock.now})
    monkeypatch.setattr(heartbeat, "time", clock)
    steps = [threading.Event() for _ in range(3)]
    compute, block, finish = steps

    def stage():
        own = heartbeat.Heartbeat("stage")
        own.busy_since = clock.now
        compute.set()
        while not block.wait(0.001):
            pass
        finish.wait()
        own.close()

    def is_silent():
        clock.now += 1
        return "has done nothing" in faults(state)[0]

    threading.Thread(target=stage, daemon=True).start()
    compute.wait()
    clock.now += 30
    wait_until(lambda: faults(state) == [])
    clock.now += 60
    wait_until(lambda: "on one image" in faults(state)[0])
    block.set()
    wait_until(is_silent)
    finish.set()
    wait_until(lambda: not heartbeat.read_statuses(state))
