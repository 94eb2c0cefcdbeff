"""What goes to a Dask worker. This module is light, since the scheduler imports it too."""

import io
import os
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sewerlens import __version__
from sewerlens.core.errors import ClusterError
from sewerlens.core.process import prepare_libraries


@dataclass(frozen=True)
class Parcel:
    """Arguments that the scheduler does not open, and that Dask's logs and pages cannot show.

    Attributes:
        version: Of the SewerLens that packed it. Another might misread it.
        paths: All that it names, and that the sender can read.
    """

    version: str
    paths: tuple[str, ...] = field(repr=False)
    contents: bytes = field(repr=False)

    @classmethod
    def of(cls, *arguments: object) -> "Parcel":
        """Every `Path` in them becomes a full one, since a worker has its own current folder."""
        packer = _Packer(packed := io.BytesIO())
        packer.dump(arguments)
        readable = (path for path in packer.paths if os.access(path, os.R_OK))
        return cls(__version__, tuple(readable), packed.getvalue())


@dataclass(frozen=True)
class Refusal:
    """A fault of the worker or the call, which trying again would not mend.

    `unseen` is a path that the sender could read, and the worker cannot.
    """

    worker: str
    error: Exception | None = None
    unseen: str | None = None


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.paths: list[str] = []

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Path):
            return NotImplemented
        self.paths.append(str(value.absolute()))
        return Path, (self.paths[-1],)


def inspect_survey(parcel: Parcel) -> Any:
    """The Dask task."""
    from distributed import get_worker

    address = get_worker().address
    if parcel.version != __version__:
        return Refusal(address, other_version("it", __version__, parcel.version))
    if unseen := next((path for path in parcel.paths if not os.access(path, os.R_OK)), None):
        return Refusal(address, unseen=unseen)
    prepare_libraries()
    from sewerlens.survey.archive.worker import work

    return work(address, *pickle.loads(parcel.contents))


def other_version(machine: str, its: str | None, ours: str) -> ClusterError:
    """The error for a machine of the cluster that has another SewerLens, or none."""
    has = f"SewerLens {its}" if its else "no SewerLens"
    return ClusterError(f"{machine} has {has}, and this command {ours}; install the same on each")
