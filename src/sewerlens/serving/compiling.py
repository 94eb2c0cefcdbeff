"""Compiles graphs for this processor with OpenVINO, once for each user and machine."""

import contextlib
import os
import platform
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import openvino

from sewerlens.serving.cache import cached

Settings = Mapping[str, str | int | bool]


def compile_cached(
    key: object, read: Callable[[openvino.Core], openvino.Model], settings: Settings
) -> tuple[openvino.CompiledModel, bool]:
    """The model that `read` gives, compiled, and whether it came from the cache.

    `key` is JSON, and names all that the model depends on.
    OpenVINO's own cache does not notice changed bytes among the weights.
    """
    core, fresh = openvino.Core(), []

    def compile_now() -> bytes:
        fresh.append(core.compile_model(read(core), "CPU", dict(settings)))
        return fresh[0].export_model().getvalue()

    stored = cached([key, settings, openvino.__version__, _processor()], compile_now)
    return fresh[0] if fresh else core.import_model(stored, "CPU", dict(settings)), not fresh


@cache
def _processor() -> list[object]:
    """A compiled graph is fitted to the instructions at hand, and machines may share a home."""
    flags = None
    with contextlib.suppress(OSError):
        flags = re.search(r"(flags|Features)\s*:.*", Path("/proc/cpuinfo").read_text())
    limits = [os.getenv(f"{library}_MAX_CPU_ISA") for library in ("ONEDNN", "DNNL")]
    return [flags[0] if flags else platform.node(), platform.machine(), limits]
