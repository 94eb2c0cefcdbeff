"""The `tritonserver` binary in NVIDIA's PyTriton wheel, and what it needs in order to start."""

import ctypes.util
import os
import sys
import sysconfig
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from sewerlens.core.errors import ServerError
from sewerlens.core.extras import missing, pip_command, require
from sewerlens.serving.tuning import tuned

_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_NEWEST_PYTHON = (3, 12)
_JOB = "Running a server here (no --server was given)"


@dataclass(frozen=True)
class TritonWheel:
    """An installed wheel; `root` is its `tritonserver` folder."""

    root: Path

    @classmethod
    def find(cls) -> "TritonWheel":
        """The installed wheel, or an error that says what this machine lacks."""
        if sys.platform != "linux":
            raise ServerError("the embedded server runs only on Linux; use --server HOST:PORT")
        if sys.version_info[:2] > _NEWEST_PYTHON:
            raise ServerError(
                f"the embedded server needs Python 3.11 or 3.12, not {_PYTHON}; "
                "install SewerLens with one of those, or use --server HOST:PORT"
            )
        require("server", _JOB)
        spec = find_spec("pytriton")
        if spec is None or spec.origin is None:
            raise missing("server", _JOB)
        if not (numpy := version("numpy")).startswith("1."):
            raise ServerError(
                f"the embedded server needs NumPy 1, and another package has brought {numpy}; "
                "give SewerLens an environment of its own, or run this with that package's name "
                f"added, to get a release of it that fits: {pip_command('numpy<2')}"
            )
        return cls(Path(spec.origin).parent / "tritonserver")

    @property
    def binary(self) -> Path:
        """The server itself."""
        return self.root / "bin" / "tritonserver"

    def link_backends(self, folder: Path) -> None:
        """Make a backend directory: the wheel keeps each Python's stub apart from the backend."""
        (folder / "python").mkdir(parents=True)
        stub = self.root / "python_backend_stubs" / _PYTHON / "triton_python_backend_stub"
        for file in (stub, *(self.root / "backends" / "python").iterdir()):
            (folder / "python" / file.name).symlink_to(file)

    def environment(self) -> dict[str, str]:
        """This process's environment, changed so that the stages run in this Python."""
        environment = dict(os.environ)
        ahead = {
            "LD_LIBRARY_PATH": [
                self.root.parents[1] / "nvidia_pytriton.libs",
                *_libpython_folders(),
            ],
            # The stub finds its packages from the first `python3` on PATH.
            "PATH": [Path(sys.executable).parent],
        }
        for name, folders in ahead.items():
            environment[name] = os.pathsep.join(filter(None, [*map(str, folders), os.getenv(name)]))
        return tuned(environment)


def _libpython_folders() -> list[Path]:
    library = f"libpython{_PYTHON}.so.1.0"
    folders = (Path(sysconfig.get_config_var("LIBDIR")), Path(sys.base_prefix, "lib"))
    found = [folder for folder in folders if (folder / library).exists()]
    if not found and not ctypes.util.find_library(f"python{_PYTHON}"):
        raise ServerError(
            f"Triton needs {library}; on Debian or Ubuntu, install libpython{_PYTHON}"
        )
    return found[:1]
