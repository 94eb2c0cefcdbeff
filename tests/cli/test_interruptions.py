"""Signals, a full disk and dead stages, in the middle of a command."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from sewerlens.serving.health import heartbeat
from sewerlens.survey.records import Survey
from support.commands import COMMAND, contents, sewerlens, wait_until

# Through other programs and not `preexec_fn`, since gRPC may abort a forked copy of this process.
SMALL_DISK = ("prlimit", "--fsize=100000")
AS_IN_A_TERMINAL = ("env", "--default-signal")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_inspection_changes_nothing(server, short_video, report, stop):
    before = contents(report)
    call = [
        "inspect",
        short_video,
        "--out",
        report,
        "--server",
        server,
        "--fps=4",
        "--annotated-video",
    ]
    with subprocess.Popen([*AS_IN_A_TERMINAL, *COMMAND, *call], stderr=-1) as run:
        wait_until(lambda: any(report.glob(".partial-*/**/*.jpg")))
        run.send_signal(stop)
        assert run.stderr.read().strip() == b""
    assert (run.returncode, contents(report)) == (130, before)


def test_a_full_disk_is_one_line_and_keeps_the_earlier_outputs(server, short_video, report):
    assert sewerlens("export", "--out", report / "repository").returncode == 0
    before = contents(report)
    for call in (
        ["export", "--out", report / "repository", "--precision=fp32"],
        ["inspect", short_video, "--out", report, "--server", server, "--fps=4"],
    ):
        done = subprocess.run([*SMALL_DISK, *COMMAND, *call], capture_output=True, text=True)
        [line] = done.stderr.splitlines()
        assert (done.returncode, contents(report)) == (1, before), line
        assert line.startswith(str(report))
        assert line.endswith("File too large")


def test_an_inspection_outlives_a_stage_of_its_own_server(short_video, report, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    call = [*COMMAND, "inspect", short_video, "--out", tmp_path / "out"]
    with subprocess.Popen(call, stderr=-1, env=os.environ | {"TMPDIR": str(scratch)}) as run:
        wait_until(lambda: any(tmp_path.glob("out/.partial-*/**/*.jpg")))
        [work] = scratch.iterdir()
        for status in heartbeat.read_statuses(scratch):
            os.kill(status.pid, signal.SIGKILL)
        assert b"is dead; restarting the server" in run.stderr.read()
    assert run.returncode == 0
    assert Survey.load(tmp_path / "out").observations == Survey.load(report).observations
    assert [*scratch.iterdir(), *Path("/dev/shm").glob(f"{work.name}*")] == []


def test_nothing_outlives_a_command_that_was_killed_with_its_supervisor(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with psutil.Popen([*COMMAND, "serve", "--port=0"], stdout=-1, env=environment) as serve:
        serve.stdout.readline()
        family, [work] = serve.children(recursive=True), tmp_path.iterdir()
        serve.suspend()
        serve.children()[0].kill()
        serve.kill()

    def is_alive(member):
        try:
            return member.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(is_alive, family)))
    assert sewerlens("serve", tmp_path / "no repository", env=environment).returncode == 1
    assert [*tmp_path.iterdir(), *Path("/dev/shm").glob(f"{work.name}*")] == []
