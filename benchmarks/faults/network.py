"""Every address that a command and its children reach for, as `strace` sees it."""

import ipaddress
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import psutil

from sewerlens import Client
from sewerlens.rendering.clip import DEMO

from .bench import SEWERLENS, Bench, Row

_ADDRESS = re.compile(r'port=htons\((\d+)\).*?"([\d.:a-f]+)"')
# Name look-ups can also go to a daemon on this machine, which then asks the network.
_RESOLVERS = re.compile(r"io\.systemd\.Resolve|avahi|htons\(53\)")
# A library may keep quiet only because it sees one of these.
_HUSHING = re.compile(r"^CI$|_CI$|TELEMETRY|DO_NOT_TRACK|OFFLINE")


def run(bench: Bench) -> Iterator[Row]:
    """Each runs with a fresh home folder, as for a user who has opted out of nothing."""
    replace(DEMO, route=((0, 0, 0), (3, 0.6, 0)), rate=2).write(bench.folder / "a.mp4")
    (bench.folder / "a.jpg").write_bytes(bench.frames[0])
    for command in (
        "detect a.jpg --out pictures",
        "inspect a.mp4 --out report",
        "export --out repository",
        "serve repository --port 0",
    ):
        local, beyond = trace(command, bench.folder)
        yield Row(
            f"`{command.split()[0]}`: addresses on loopback; others and look-ups",
            f"{local}; {len(beyond)} {' '.join(beyond[:1])}".strip(),
            "no others",
            not beyond and (local > 0 or "export" in command),
        )


def trace(command: str, folder: Path) -> tuple[int, list[str]]:
    """The number of calls that name a loopback address, and the lines of any that go beyond."""
    log = folder / "trace.log"
    calls = "--trace=connect,bind,sendto,sendmsg,sendmmsg"
    environment = {name: text for name, text in os.environ.items() if not _HUSHING.search(name)}
    with subprocess.Popen(
        ["strace", "-f", "--seccomp-bpf", calls, f"--output={log}", *SEWERLENS, *command.split()],
        cwd=folder,
        env=environment | {"HOME": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as tracer:
        assert tracer.stdout is not None
        if command.startswith("serve") and (ready := tracer.stdout.readline()):
            try:
                with Client(ready.split()[-1]) as client:
                    client.detect(folder / "a.jpg")
            finally:
                psutil.Process(tracer.pid).children()[0].terminate()
        tracer.stdout.read()
    if tracer.returncode:
        raise SystemExit(f"failed under strace: {command}")
    lines = log.read_text(errors="replace").splitlines()
    named = {line: _is_loopback(found[2]) for line in lines if (found := _ADDRESS.search(line))}
    beyond = [line for line in lines if not named.get(line, True) or _RESOLVERS.search(line)]
    return sum(named.values()), beyond


def _is_loopback(text: str) -> bool:
    return ipaddress.ip_address(text.removeprefix("::ffff:")).is_loopback
