"""A real Triton on loopback, for as long as a `with` block lasts."""

import contextlib
import logging
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Self

from sewerlens.core.errors import ServerError
from sewerlens.serving.embedded import supervisor
from sewerlens.serving.embedded.wheel import TritonWheel
from sewerlens.serving.health import heartbeat
from sewerlens.serving.layout import CONFIG
from sewerlens.serving.model_config import fit_to_cores, read_config, write_config

_START_TIMEOUT_SECONDS = 300
_READY_LINE = "Started GRPCInferenceService"
_CLOSED_APIS = "shared-memory,model-repository,logging,trace"
_LOG_LINES_KEPT = 300
_WATCH_SECONDS = 0.5
# So many restarts in a row that do not come up mean that the next will not either.
_RESTART_ATTEMPTS = 3

_log = logging.getLogger(__name__)


class EmbeddedServer:
    """Serves a model repository at `address`, with the stages fitted to this process's cores.

    Triton is started again, on the same port, whenever it or a stage dies or hangs.

    Args:
        repository: An exported repository, or a function that writes one at the path it is given.
        port: The gRPC port; any free one by default.
        show_log: Whether to copy Triton's own log to standard error.
        meanwhile: Work of the caller's own, to be done while Triton first starts.
    """

    def __init__(
        self,
        repository: Path | Callable[[Path], None],
        port: int = 0,
        *,
        show_log: bool = False,
        meanwhile: Callable[[], None] | None = None,
    ) -> None:
        self._repository = repository
        self._host = "127.0.0.1"
        self._port = port
        self._show_log = show_log
        self._meanwhile = meanwhile
        self._last_lines: deque[str] = deque(maxlen=_LOG_LINES_KEPT)
        self._ready = False
        self._settled = threading.Event()
        self._leaving = threading.Event()
        self._gave_up: ServerError | None = None
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self.model_names: list[str] = []

    @property
    def address(self) -> str:
        """HOST:PORT, for a client."""
        return f"{self._host}:{self._port}"

    def __enter__(self) -> Self:
        wheel = TritonWheel.find()
        supervisor.sweep(tempfile.gettempdir())
        self._work = Path(tempfile.mkdtemp(prefix=supervisor.PREFIX))
        self._state = heartbeat.state_dir() / self._work.name
        try:
            self._port = _claim_port(self._host, self._port)
            # First, so that it removes the folder if this process is killed while filling it.
            self._supervisor = self._launch(wheel)
        except BaseException:
            self._work.rmdir()
            raise
        try:
            threading.Thread(target=self._read_log, daemon=True).start()
            self._lay_out_models(self._work)
            wheel.link_backends(self._work / "backends")
            self._start(self._meanwhile)
            self._watcher.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._supervisor.stdin is not None
        self._leaving.set()
        with contextlib.suppress(BrokenPipeError):
            self._supervisor.stdin.close()
        if self._supervisor.wait():
            supervisor.remove_files(str(self._work), str(self._state))

    def wait(self) -> None:
        """Block while the server runs. It raises only when Triton cannot be started again."""
        self._watcher.join()
        if self._gave_up:
            raise self._gave_up

    def _start(self, meanwhile: Callable[[], None] | None = None) -> None:
        """Have the supervisor start Triton, in place of any that runs, and wait until it serves."""
        assert self._supervisor.stdin is not None
        self._ready = False
        self._settled.clear()
        try:
            print(file=self._supervisor.stdin, flush=True)
        except (BrokenPipeError, ValueError) as error:
            raise ServerError("the server's supervisor process was ended") from error
        if meanwhile:
            meanwhile()
        self._settled.wait(_START_TIMEOUT_SECONDS)
        if not self._ready:
            raise ServerError(f"Triton did not start: {self._cause()}")
        heartbeat.remove_stale_files(self._state)

    def _watch(self) -> None:
        failures = 0
        while not self._leaving.wait(_WATCH_SECONDS):
            faults = (status.fault() for status in heartbeat.read_statuses(self._state))
            fault = next(filter(None, faults), None) if self._ready else "Triton stopped"
            if not fault or self._leaving.is_set():
                continue
            _log.warning("%s; restarting the server", fault)
            try:
                self._start()
                failures = 0
            except ServerError as error:
                failures += 1
                if failures == _RESTART_ATTEMPTS:
                    self._gave_up = error
                    return

    def _lay_out_models(self, work: Path) -> None:
        """Link the models under `work`, with configs of their own, so the source is not changed."""
        from sewerlens.core.cores import usable_cores

        source = self._repository
        if not isinstance(source, Path):
            source(work / "exported")
            source = work / "exported"
        for config_path in sorted(source.resolve().glob(f"*/{CONFIG}")):
            config = fit_to_cores(read_config(config_path), usable_cores())
            model = work / "models" / config_path.parent.name
            model.mkdir(parents=True)
            write_config(model / CONFIG, config)
            for entry in config_path.parent.iterdir():
                if entry.name != CONFIG:
                    (model / entry.name).symlink_to(entry)
            if config.platform == "ensemble":
                self.model_names.append(model.name)
        if not self.model_names:
            raise ServerError(f"{source}: not a model repository; `sewerlens export` writes one")

    def _command(self, wheel: TritonWheel) -> list[str]:
        work = self._work
        return [
            str(wheel.binary),
            f"--model-repository={work / 'models'}",
            f"--backend-directory={work / 'backends'}",
            f"--backend-config=python,shm-region-prefix-name={work.name}-",
            "--disable-auto-complete-config",
            "--exit-timeout-secs=0",
            "--pinned-memory-pool-byte-size=0",
            "--allow-http=false",
            "--allow-metrics=false",
            f"--grpc-address={self._host}",
            f"--grpc-port={self._port}",
            # This Triton predates the fixes to these APIs, so they get a key that nobody is given.
            f"--grpc-restricted-protocol={_CLOSED_APIS}:closed={secrets.token_hex()}",
        ]

    def _launch(self, wheel: TritonWheel) -> "subprocess.Popen[str]":
        script = [sys.executable, "-I", "-S", supervisor.__file__, self._work, self._state]
        return subprocess.Popen(
            [*map(str, script), *self._command(wheel)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=wheel.environment() | {heartbeat.STATE_DIR_VARIABLE: str(self._state)},
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Ctrl-C goes to the owner, which stops things in order.
        )

    def _read_log(self) -> None:
        assert self._supervisor.stdout is not None
        with self._supervisor.stdout as lines:
            for line in lines:
                if self._show_log:
                    sys.stderr.write(line)
                if _READY_LINE in line or supervisor.STOPPED_LINE in line:
                    self._ready = _READY_LINE in line
                    self._settled.set()
                else:
                    self._last_lines.append(line)
        self._ready = False
        self._settled.set()

    def _cause(self) -> str:
        lines = list(self._last_lines)
        for line in lines:
            if failure := re.search(
                r"failed to load '.*|error while loading shared libraries.*", line
            ):
                return failure[0].split("\\n")[0].strip('"')
        return f"{lines[-1].strip() if lines else 'no output'} (--triton-log shows more)"


def _claim_port(host: str, port: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError as error:
            raise ServerError(f"cannot listen on port {port}: {error.strerror}") from error
        return int(probe.getsockname()[1])
