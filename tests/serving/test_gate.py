import pytest

from sewerlens.serving import gate, pulse


@pytest.fixture
def clock(tmp_path, monkeypatch):
    monkeypatch.setenv(pulse.STATE_DIR_VARIABLE, str(tmp_path))
    now = [100.0]
    monkeypatch.setattr(gate, "monotonic", lambda: now[0])
    return now


def admit(own, clock, requests, images=1):
    tickets = []
    for _ in range(requests):
        clock[0] += 0.001
        if own.is_open():
            tickets.append(own.ticket(images))
    return tickets


def test_a_patient_client_is_admitted_however_slow_the_network(clock):
    own, last_stage = gate.Gate(gate.Board("a")), gate.Board("a")
    waiting = admit(own, clock, 18)
    for _ in range(100):
        clock[0] += 0.4
        last_stage.served = waiting.pop(0)
        waiting += admit(own, clock, 1)
        assert len(waiting) == 18


def test_a_burst_is_admitted_until_its_first_has_waited_too_long(clock):
    assert len(admit(gate.Gate(gate.Board("a")), clock, 700)) == pytest.approx(250, abs=1)


def test_cancelled_requests_do_not_keep_it_shut(clock):
    own, last_stage, other = gate.Gate(gate.Board("a")), gate.Board("a"), gate.Board("b")
    admit(own, clock, 2, images=16)
    clock[0] += 0.3
    other.served = clock[0]
    assert admit(own, clock, 10) == []
    clock[0] += 0.3
    [last_stage.served] = admit(own, clock, 10)
    assert len(admit(own, clock, 20)) == 20
