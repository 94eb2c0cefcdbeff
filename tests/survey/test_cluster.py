"""`inspect --scheduler`, on a real Dask scheduler with two workers."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import dask
import psutil
import pytest
from distributed import Client as Dask

from sewerlens import Settings, inspect
from sewerlens.core.access import Endpoint, Tls
from sewerlens.survey.archive import cluster as cluster_module
from sewerlens.survey.archive import parcels
from sewerlens.survey.archive.cluster import Cluster
from support.archives import tiny_video, write_sheet
from support.chart import free_port
from support.clusters import dask_cluster
from support.commands import COMMAND, ROOT, contents, csv_rows, sewerlens, wait_until

SHEET = "videos/sheet.csv"
# Each process has its own, so the workers cannot read what the command finds there.
UNSHARED = "/proc/self/cwd"


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    """The cluster's current folder, which is not the command's."""
    return tmp_path_factory.mktemp("machines")


@pytest.fixture(scope="module")
def scheduler(machines):
    options = ["--nworkers=2", f"--preload={ROOT / 'tests/support/mishaps.py'}"]
    with dask_cluster(machines, *options) as address:
        with Dask(address, timeout=300, set_as_default=False) as watcher:
            watcher.wait_for_workers(2)
        yield address


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """The command's current folder: five videos, the last a copy of the first, and a log."""
    folder = tmp_path_factory.mktemp("desk")
    for number in range(4):
        tiny_video(folder / f"videos/{number}.mp4", number)
    shutil.copy(folder / "videos/0.mp4", folder / "videos/copy.mp4")
    write_sheet(folder / "videos", {"copy": "P0"} | {number: f"P{number}" for number in range(4)})
    (folder / "coded.csv").write_text("pipe_id,distance (m),code\nP1,0.2,BAB\n")
    return folder


@pytest.fixture(scope="module")
def alone(desk, client):
    """The files that a single process writes."""
    with chdir(desk):
        inspect("videos", "alone", client, Settings(logs=[Path("coded.csv")]), SHEET, jobs=1)
    return contents(desk / "alone")


@pytest.fixture
def call(scheduler, desk, monkeypatch):
    monkeypatch.chdir(desk)
    shutil.rmtree("out", ignore_errors=True)
    tables = ["--surveys", SHEET, f"--logs={UNSHARED}/coded.csv"]
    return ["inspect", "videos", "--out=out", *tables, "--scheduler", scheduler]


def triton_at(address):
    port = int(address.rpartition(":")[2])
    [triton] = (
        child
        for child in psutil.Process().children(recursive=True)
        if child.name() == "tritonserver"
        and any(own.laddr.port == port for own in child.net_connections())
    )
    return triton


def test_a_worker_and_the_shared_server_are_killed(call, machines, server, alone, monkeypatch):
    monkeypatch.setenv("SEWERLENS_KEY", key := "a-key-that-nobody-may-read")
    (machines / "die-while-writing").touch()
    (machines / "kill-server").write_text(str((killed := triton_at(server)).pid))
    done = sewerlens(*call, "--server", server)
    assert done.returncode == 0, done.stderr
    assert not (machines / "die-while-writing").exists()
    assert not killed.is_running()
    assert contents(Path("out")) == alone
    assert re.search(r"(?m)^videos/1.mp4: .* logged 1. Report: out/1/report.html$", done.stdout)
    assert "videos/copy.mp4: the same footage as videos/0.mp4\n" in done.stderr
    assert done.stderr.endswith("5 of 5 surveys, 10 s of video\n")
    assert sewerlens(*call, "--server", server).stdout.count("already done") == 5
    assert key not in (machines / "dask.log").read_text()


def test_a_workers_own_server_is_killed(call, machines, alone):
    (machines / "kill-server").touch()
    done = sewerlens(*call)
    assert done.returncode == 0, done.stderr
    assert not (machines / "kill-server").exists()
    assert contents(Path("out")) == alone


def test_ctrl_c_stops_the_workers_and_two_runs_at_once_carry_on(call, machines, server, alone):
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
            assert run.stderr.readline().startswith(b"the logs have nothing for 4 survey(s)")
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
    assert contents(Path("out")) == alone


@pytest.mark.parametrize("private", ["videos", "out"])
def test_a_folder_that_the_workers_do_not_share_stops_the_run(call, server, private):
    call = [f"{UNSHARED}/videos" if word == private else word for word in call]
    out = [f"--out={UNSHARED}/out"] if private == "out" else []
    done = sewerlens(*call, *out, "--server", server)
    assert done.returncode == 1
    assert f"cannot read {UNSHARED}/{private}" in done.stderr
    assert not any(Path("out").glob("*/report.html"))


def test_another_version_or_a_wrong_model_is_refused_first(call, server, monkeypatch):
    wrong_model = sewerlens(*call, "--server", server, "--model-name=none")
    assert "has no model 'none' ready" in wrong_model.stderr
    with monkeypatch.context() as patch:
        patch.setattr(parcels, "__version__", "0.0.1")
        newcomer = sewerlens(*call)
    monkeypatch.setattr(cluster_module, "_own_version", lambda: "0.0.1")
    for done, machine in ((newcomer, "worker tcp://"), (sewerlens(*call), "the scheduler at")):
        assert (done.returncode, f"\n{machine}" in done.stderr) == (1, True), done.stderr
        assert "and this command 0.0.1; install the same on each" in done.stderr
    assert os.listdir("out") == []


def test_a_video_that_kills_its_workers_fails_alone(call, scheduler, server, alone, tmp_path):
    """It comes last, so that no other test waits for new workers."""

    def allow_deaths(count, dask_scheduler):
        count, dask_scheduler.allowed_failures = dask_scheduler.allowed_failures, count
        return count

    killer = tiny_video(tmp_path / "killer.mp4", 9)
    with Dask(scheduler, set_as_default=False) as watcher:
        usual = watcher.run_on_scheduler(allow_deaths, 0)  # Each costs a worker's start.
        done = sewerlens("inspect", killer, *call[1:], "--server", server)
        watcher.run_on_scheduler(allow_deaths, usual)
    assert done.returncode == 1
    assert f"{killer}: each worker that tried it died" in done.stderr
    assert [row["report"] for row in csv_rows(Path("out/pipes.csv"))].count("") == 1
    reports = [
        {name: data for name, data in files.items() if "/" in name}
        for files in (contents(Path("out")), alone)
    ]
    assert reports[0] == reports[1]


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


def test_one_machine_needs_no_dask(tmp_path, monkeypatch):
    video = tiny_video(tmp_path / "a.mp4", 1)
    call = ["inspect", video, "--out", tmp_path / "out", "--dry-run"]
    assert sewerlens(*call, without=["dask", "distributed"]).returncode == 0
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = sewerlens(*call, "--scheduler=localhost:8786")
    assert (done.returncode, "--scheduler needs the 'cluster' extra" in done.stderr) == (1, True)
