"""Locust patches the process that imports it, so it runs as a command here."""

import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from sewerlens.core.bundle import Bundle
from sewerlens.exporting.repository import export_repository
from support.commands import ROOT, csv_rows, wait_until
from support.pictures import jpeg
from support.servers import FlaggedServer, make_certificate

LOCUSTFILE, STEPS = (ROOT / "benchmarks" / name for name in ("locustfile.py", "step_shape.py"))
PACED = f"{LOCUSTFILE},{ROOT / 'tests/support/locust_pacing.py'}"


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for label, size in (("obstacle", (352, 288)), ("", (320, 240))):
        (folder / f"a{label}.jpg").write_bytes(jpeg(label, size))
    return folder


def start(host, frames, *options, files=LOCUSTFILE, **environment):
    command = [sys.executable, "-m", "locust", "-f", files, "--headless", "--only-summary"]
    command += ["--host", host, "--frames", frames, "--spawn-rate", 100, *options]
    return subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
    )


def finish(process):
    try:
        output = process.communicate(timeout=120)[0]
    finally:
        process.kill()
    assert "Traceback" not in output, output
    return process.returncode, output


def test_both_users_work_with_a_key_and_mutual_tls_and_see_a_stall(frames, tmp_path):
    def figure(user, column):
        rows = (row for path in tmp_path.glob("run_stats.csv") for row in csv_rows(path))
        return sum(int(row[column] or 0) for row in rows if row["Name"] == user)

    for name, signer in (("ca", None), ("server", "ca"), ("client", "ca")):
        make_certificate(tmp_path, name, signer)
    flags = {"root-cert": "ca.crt", "server-cert": "server.crt", "server-key": "server.key"}
    with FlaggedServer(
        lambda out: export_repository({"sewer_defects": Bundle.open()}, out),
        "--grpc-restricted-protocol=inference,model-config:key=secret",
        "--grpc-use-ssl-mutual=true",
        *(f"--grpc-{flag}={tmp_path / name}" for flag, name in flags.items()),
    ) as server:
        options = ["--tls", "--tls-ca", tmp_path / "ca.crt", "--tls-server-name", "localhost"]
        options += ["--tls-client-cert", tmp_path / "client.crt"]
        options += ["--tls-client-key", tmp_path / "client.key", "--users", 2]

        status, output = finish(start(server.address, frames, *options, SEWERLENS_KEY="wrong"))
        assert (status, "refused the access key" in output) == (1, True)

        options += ["--budget-ms", 10_000, "--csv", tmp_path / "run"]
        locust = start(server.address, frames, *options, SEWERLENS_KEY="secret")
        try:
            wait_until(
                lambda: figure("Archive", "Request Count") and figure("Camera", "Request Count")
            )
            locust.send_signal(signal.SIGSTOP)
            time.sleep(2 + figure("Camera", "Request Count") / 20)  # Over a tenth of the run.
            locust.send_signal(signal.SIGCONT)
            # Timed from sending, the stall would show in one frame at most.
            wait_until(lambda: figure("Camera", "90%") > 500)
        finally:
            locust.terminate()
            status, output = finish(locust)
    assert (status, "so it could send" in output) == (0, True), output


def test_workers_exit_1_when_the_budget_is_missed(server, frames):
    options = ("--processes", 2, "--users", 2, "--budget-ms", 0.5)
    status, output = finish(start(server, frames, *options, "Archive", files=PACED))
    assert status == 1
    assert re.search(r"Missed: Archive: p99 is \d+ ms, over 0.5 ms", output)
    assert len(re.findall(r"Worker \S+ sent", output)) == 2


@pytest.mark.parametrize(("budget", "status", "found"), [(10_000, 0, "2 users"), (0.5, 1, "none")])
def test_steps_find_the_largest_load_within_the_budget(server, frames, budget, status, found):
    options = ("--step-users", 1, "--max-users", 2, "--step-seconds", 1.5, "--budget-ms", budget)
    done = finish(start(server, frames, *options, "Camera", files=f"{PACED},{STEPS}"))
    assert done[0] == status
    assert f"Largest load within the budget: {found}" in done[1]


def test_a_generator_ends_although_some_of_its_connections_are_open():
    script = """
import gevent.monkey; gevent.monkey.patch_all()
from grpc.experimental.gevent import init_gevent; init_gevent()
from sewerlens.client.channel import open_channel
connections = [open_channel("127.0.0.1:1", None) for _ in range(3)]
gevent.sleep(0.2)
connections[0].close()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_a_wrong_answer_is_noticed(client, monkeypatch):
    monkeypatch.syspath_prepend(LOCUSTFILE.parent)
    from load.target import WrongAnswerError, check_answer

    right = client.detect(jpeg(), min_score=0.001)
    check_answer(right, (640, 480))
    for wrong in (
        {"image_size": (480, 640)},
        {"scores": right.scores[::-1]},
        {"scores": right.scores * np.nan},
        {"xyxy": right.xyxy + 640},
        {"model_id": ""},
    ):
        with pytest.raises(WrongAnswerError):
            check_answer(replace(right, **wrong), (640, 480))
