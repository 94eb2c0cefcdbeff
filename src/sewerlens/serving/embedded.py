"""A real Triton on loopback, for as long as a `with` block lasts."""

import re
import secrets
import shutil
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
from sewerlens.serving.layout import CONFIG
from sewerlens.serving.model_config import fit_to_cores, read_config, write_config
from sewerlens.serving.wheel import TritonWheel

_LOOPBACK = "127.0.0.1"
_START_TIMEOUT_SECONDS = 300
_READY_LINE = "Started GRPCInferenceService"
_CLOSED_APIS = "shared-memory,model-repository,logging,trace"
_LOG_LINES_KEPT = 300


class EmbeddedServer:
    """Serves a model repository at `address`, with the stages fitted to this process's cores.

    Args:
        repository: An exported repository, or a function that writes one at the path it is given.
        port: The gRPC port; any free one by default.
        show_log: Whether to copy Triton's own log to standard error.
    """

    def __init__(
        self, repository: Path | Callable[[Path], None], port: int = 0, *, show_log: bool = False
    ) -> None:
        self._repository = repository
        self._port = port
        self._show_log = show_log
        self._last_lines: deque[str] = deque(maxlen=_LOG_LINES_KEPT)
        self._ready = False
        self._settled = threading.Event()
        self.model_names: list[str] = []

    @property
    def address(self) -> str:
        """HOST:PORT, for a client."""
        return f"{_LOOPBACK}:{self._port}"

    def __enter__(self) -> Self:
        wheel = TritonWheel.find()
        work = Path(tempfile.mkdtemp(prefix="sewerlens-"))
        try:
            self._lay_out_models(work)
            wheel.link_backends(work / "backends")
            self._port = _claim_port(self._port)
            self._guardian = self._launch(wheel, work)
        except BaseException:
            shutil.rmtree(work)
            raise
        try:
            self._reader = threading.Thread(target=self._read_log, daemon=True)
            self._reader.start()
            self._settled.wait(_START_TIMEOUT_SECONDS)
            if not self._ready:
                raise ServerError(f"Triton did not start: {self._cause()}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._guardian.stdin is not None
        self._guardian.stdin.close()
        self._guardian.wait()

    def wait(self) -> None:
        """Block while Triton runs, and raise if it stops: only a failure does that."""
        self._guardian.wait()
        raise ServerError("Triton stopped unexpectedly; run with --triton-log to see why")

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

    def _launch(self, wheel: TritonWheel, work: Path) -> "subprocess.Popen[str]":
        shared_memory_prefix = f"{work.name}-"
        triton = [
            str(wheel.binary),
            f"--model-repository={work / 'models'}",
            f"--backend-directory={work / 'backends'}",
            f"--backend-config=python,shm-region-prefix-name={shared_memory_prefix}",
            "--disable-auto-complete-config",
            "--exit-timeout-secs=0",
            "--pinned-memory-pool-byte-size=0",
            "--allow-http=false",
            "--allow-metrics=false",
            f"--grpc-address={_LOOPBACK}",
            f"--grpc-port={self._port}",
            # This Triton predates the fixes to these APIs, so they get a key that nobody is given.
            f"--grpc-restricted-protocol={_CLOSED_APIS}:closed={secrets.token_hex()}",
        ]
        guardian = [sys.executable, "-I", "-S", str(Path(__file__).with_name("guardian.py"))]
        return subprocess.Popen(
            [*guardian, str(work), shared_memory_prefix, *triton],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=wheel.environment(),
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Ctrl-C goes to the owner, which stops things in order.
        )

    def _read_log(self) -> None:
        assert self._guardian.stdout is not None
        with self._guardian.stdout as lines:
            for line in lines:
                self._last_lines.append(line)
                if self._show_log:
                    sys.stderr.write(line)
                if _READY_LINE in line:
                    self._ready = True
                    self._settled.set()
        self._settled.set()

    def _cause(self) -> str:
        lines = list(self._last_lines)
        for line in lines:
            if failure := re.search(
                r"failed to load '.*|error while loading shared libraries.*", line
            ):
                return failure[0].split("\\n")[0].strip('"')
        return f"{lines[-1].strip() if lines else 'no output'} (--triton-log shows more)"


def _claim_port(port: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((_LOOPBACK, port))
        except OSError as error:
            raise ServerError(f"cannot listen on port {port}: {error.strerror}") from error
        return int(probe.getsockname()[1])
