import pytest

from sewerlens.serving import admission
from sewerlens.serving.health import heartbeat


@pytest.fixture
def clock(tmp_path, monkeypatch):
    monkeypatch.setenv(heartbeat.STATE_DIR_VARIABLE, str(tmp_path))
    now = [100.0]
    monkeypatch.setattr(admission, "monotonic", lambda: now[0])
    return now


def admit(own, clock, requests, images=1):
    tickets = []
    for _ in range(requests):
        clock[0] += 0.001
        if own.admits():
            tickets.append(own.ticket(images))
    return tickets


def test_a_patient_client_is_admitted_however_slow_the_network(clock):
    own, last_stage = admission.Admission(admission.LastServed("a")), admission.LastServed("a")
    waiting = admit(own, clock, 18)
    for _ in range(100):
        clock[0] += 0.4
        last_stage.ticket = waiting.pop(0)
        waiting += admit(own, clock, 1)
        assert len(waiting) == 18


def test_a_burst_is_admitted_until_its_first_has_waited_too_long(clock):
    assert len(admit(admission.Admission(admission.LastServed("a")), clock, 700)) == pytest.approx(
        250, abs=1
    )


def test_cancelled_requests_do_not_keep_it_shut(clock):
    own, last_stage, other = (
        admission.Admission(admission.LastServed("a")),
        admission.LastServed("a"),
        admission.LastServed("b"),
    )
    admit(own, clock, 2, images=16)
    clock[0] += 0.3
    other.ticket = clock[0]
    assert admit(own, clock, 10) == []
    clock[0] += 0.3
    [last_stage.ticket] = admit(own, clock, 10)
    assert len(admit(own, clock, 20)) == 20
