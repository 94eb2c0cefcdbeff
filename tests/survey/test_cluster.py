"""`inspect --scheduler`, on a real Dask scheduler with two workers."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import dask
import pytest
from distributed import Client as Dask

from sewerlens import inspect
from sewerlens.core.access import Endpoint, Tls
from sewerlens.survey.archive import cluster as cluster_module
from sewerlens.survey.archive import parcels
from sewerlens.survey.archive.cluster import Cluster
from support.archives import tiny_video, write_sheet
from support.chart import free_port
from support.clusters import dask_cluster
from support.commands import COMMAND, ROOT, contents, csv_rows, sewerlens, wait_until

SHEET = "videos/sheet.csv"


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    """The cluster's current folder, which is not the command's."""
    return tmp_path_factory.mktemp("machines")


@pytest.fixture(scope="module")
def scheduler(machines):
    options = ["--nworkers=2", f"--preload={ROOT / 'tests/support/mishaps.py'}"]
    fewer_deaths = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    with dask_cluster(machines, *options, **fewer_deaths) as address:
        with Dask(address, timeout=300, set_as_default=False) as watcher:
            watcher.wait_for_workers(2)
        yield address


@pytest.fixture
def call(scheduler, tmp_path, monkeypatch):
    """The command for five videos, of which the last is a copy of the first."""
    monkeypatch.chdir(tmp_path)
    for number in range(4):
        tiny_video(tmp_path / f"videos/{number}.mp4", number)
    shutil.copy("videos/0.mp4", "videos/copy.mp4")
    write_sheet(tmp_path / "videos", {"copy": "P0"} | {number: f"P{number}" for number in range(4)})
    return ["inspect", "videos", "--out=out", "--surveys", SHEET, "--scheduler", scheduler]


def alone(client, **options):
    inspect("videos", "alone", client, surveys=SHEET, jobs=1, **options)
    return contents(Path("alone"))


def test_a_worker_is_killed_while_writing_a_report(call, machines, server, client, monkeypatch):
    monkeypatch.setenv("SEWERLENS_KEY", key := "a-key-that-nobody-may-read")
    (machines / "die-while-writing").touch()
    done = sewerlens(*call, "--server", server)
    assert done.returncode == 0, done.stderr
    assert not (machines / "die-while-writing").exists()
    assert contents(Path("out")) == alone(client)
    assert re.search(r"(?m)^videos/1.mp4: .* Report: out/1/report.html$", done.stdout)
    assert "videos/copy.mp4: the same footage as videos/0.mp4\n" in done.stderr
    assert done.stderr.endswith("5 of 5 surveys, 10 s of video\n")
    assert sewerlens(*call, "--server", server).stdout.count("already done") == 5
    assert key not in (machines / "dask.log").read_text()


def test_a_workers_own_server_is_killed(call, machines, client):
    (machines / "kill-server").touch()
    done = sewerlens(*call)
    assert done.returncode == 0, done.stderr
    assert not (machines / "kill-server").exists()
    assert contents(Path("out")) == alone(client)


def test_a_video_that_kills_its_workers_fails_alone(call, server, client):
    tiny_video(Path("videos/0-killer.mp4"), 9)
    done = sewerlens(*call, "--server", server)
    assert done.returncode == 1
    assert "videos/0-killer.mp4: each worker that tried it died" in done.stderr
    assert [row["report"] for row in csv_rows(Path("out/pipes.csv"))].count("") == 1
    reports = [
        {name: data for name, data in files.items() if "/" in name}
        for files in (contents(Path("out")), alone(client, exclude="*killer*"))
    ]
    assert reports[0] == reports[1]


def test_ctrl_c_stops_the_workers_and_two_runs_at_once_carry_on(call, machines, server, client):
    call = [*call, "--server", server]
    (machines / "hold").touch()
    with subprocess.Popen(["env", "--default-signal", *COMMAND, *call], stderr=-1) as run:
        try:
            wait_until(
                lambda: (
                    len(list(Path("out").glob(".partial-*/lock"))) > 1
                    and Path("out/index.html").exists()
                )
            )
            run.send_signal(signal.SIGINT)
            assert (run.stderr.read().strip(), run.wait()) == (b"", 130)
        finally:
            (machines / "hold").unlink()
    wait_until(lambda: not any(Path("out").glob(".partial-*")))
    assert [row["report"] for row in csv_rows(Path("out/pipes.csv"))] == [""] * 5

    with subprocess.Popen([*COMMAND, *call], stdout=-1, text=True) as other:
        wait_until(lambda: any(Path("out").glob(".partial-*")))
        lines = (sewerlens(*call).stdout + other.stdout.read()).splitlines()
    assert len([line for line in lines if line.endswith("report.html")]) == 4
    assert contents(Path("out")) == alone(client)


@pytest.mark.parametrize("private", ["videos", "out"])
def test_a_folder_that_the_workers_do_not_share_stops_the_run(call, server, private):
    """Each process has its own /proc/self/cwd."""
    call = [
        word.replace("videos", "/proc/self/cwd/videos") if word == private else word
        for word in call
    ]
    out = ["--out=/proc/self/cwd/out"] if private == "out" else []
    done = sewerlens(*call, *out, "--server", server)
    assert done.returncode == 1
    assert f"cannot read /proc/self/cwd/{private}" in done.stderr
    assert not any(Path("out").glob("*/report.html"))


def test_another_version_or_a_wrong_model_is_refused_first(call, server, monkeypatch):
    wrong_model = sewerlens(*call, "--server", server, "--model-name=none")
    assert "has no model 'none' ready" in wrong_model.stderr
    with monkeypatch.context() as patch:
        patch.setattr(parcels, "__version__", "0.0.1")
        newcomer = sewerlens(*call)
    monkeypatch.setattr(cluster_module, "_own_version", lambda: "0.0.1")
    for done, machine in ((newcomer, "worker tcp://"), (sewerlens(*call), "the scheduler at")):
        assert (done.returncode, done.stderr.startswith(machine)) == (1, True), done.stderr
        assert "and this command 0.0.1; install the same on each" in done.stderr
    assert os.listdir("out") == []


@pytest.mark.parametrize(
    ("scheme", "tls", "travels"), [("tcp", None, True), ("tls", Tls(), True), ("tcp", Tls(), False)]
)
def test_the_key_never_shows_and_travels_no_less_safely_than_to_the_server(scheme, tls, travels):
    server = Endpoint("localhost:8001", "secret", tls)
    parcel = parcels.Parcel.of(Cluster(f"{scheme}://localhost:8786", server, (), ())._choice)
    assert (b"secret" in parcel.contents, "secret" in repr(parcel)) == (travels, False)


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("", 2, "must be tcp://HOST:PORT"),
        ("http://localhost:8787", 2, "must be tcp://HOST:PORT"),
        ("tls://127.0.0.1:{}", 2, "needs Dask's TLS settings"),
        ("tcp://127.0.0.1:{}", 1, "no Dask scheduler at"),
    ],
)
def test_a_wrong_scheduler_is_one_line(tmp_path, address, status, cause):
    call = ["inspect", tiny_video(tmp_path / "a.mp4", 1), "--out", tmp_path / "out"]
    with dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        done = sewerlens(*call, "--scheduler", address.format(free_port()))
    [line] = done.stderr.splitlines()
    assert (done.returncode, cause in line, (tmp_path / "out").exists()) == (status, True, False)


def test_one_machine_needs_no_dask(tmp_path):
    video = tiny_video(tmp_path / "a.mp4", 1)
    call = ["inspect", video, "--out", tmp_path / "out", "--dry-run"]
    assert sewerlens(*call, without=["dask", "distributed"]).returncode == 0
