"""Builds, checks and caches plans. A plan loads only on the TensorRT and GPU that made it."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sewerlens import __version__
from sewerlens.core.bundle import REFERENCE, Bundle
from sewerlens.core.contract import GRAPH_INPUT, GRAPH_OUTPUTS, MAX_BATCH
from sewerlens.core.errors import BundleError
from sewerlens.core.files import staged
from sewerlens.core.manifest import Precision
from sewerlens.exporting.agreement import disagreement
from sewerlens.exporting.gpu.builder import Builder
from sewerlens.exporting.gpu.graphs import derive_for_gpu
from sewerlens.serving.cache import cache_home, entry_name, read_entry, write_entry

if TYPE_CHECKING:
    from sewerlens.exporting.gpu.device import Gpu

_PLAN = "model.plan"
_RECORD = "plan.json"


class Plans:
    """The cache may be shared by machines with different GPUs, and written by several at once."""

    def __init__(
        self, builder: Builder, gpu: "Gpu", cache: Path | None, say: Callable[[str], None]
    ) -> None:
        self._builder = builder
        self._gpu = gpu
        self._say = say
        self._cache = cache or cache_home() / "plans"
        self._maker = {"tensorrt": builder.version, "gpu": gpu.name}

    def write(self, bundle: Bundle, precision: Precision, folder: Path) -> None:
        """Put a checked plan in `folder`, beside a record of what made it."""
        graph = derive_for_gpu(bundle.folder, precision).SerializeToString()
        record = self._maker | {
            "sewerlens": __version__,
            "model_id": bundle.manifest.model_id,
            "precision": precision,
            "graph_sha256": hashlib.sha256(graph).hexdigest(),
        }
        subject = f"{precision.upper()} plan of {bundle.manifest.model_id}"
        plan = self._fetch("plan", record)
        if plan:
            self._say(f"Checking the cached {subject}")
            self._check(plan, bundle, precision)
        else:
            self._say(
                f"Building the {subject} with TensorRT {record['tensorrt']} on {record['gpu']}; "
                "this can take minutes"
            )
            plan, timings, _ = self._builder.build(graph, self._fetch("timings", self._maker))
            self._check(plan, bundle, precision)
            self._store("timings", self._maker, timings)
            self._store("plan", record, plan)
        (folder / _PLAN).write_bytes(plan)
        (folder / _RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")

    def _check(self, plan: bytes, bundle: Bundle, precision: Precision) -> None:
        with np.load(bundle.folder / REFERENCE) as stored:
            reference = [stored[name] for name in (GRAPH_INPUT, *GRAPH_OUTPUTS)]
        for batch in (1, MAX_BATCH):
            canvases, *expected = (array.repeat(batch, axis=0) for array in reference)
            actual = self._gpu.run(self._builder, plan, canvases)
            if fault := disagreement(expected, actual, precision):
                advice = "" if precision == "fp32" else "; try a higher --precision"
                raise BundleError(
                    f"{bundle.folder}: the {precision.upper()} plan fails its check "
                    f"in a batch of {batch}: {fault}{advice}"
                )

    def _path(self, kind: str, key: dict[str, str]) -> Path:
        return self._cache / f"{entry_name(key)}.{kind}"

    def _store(self, kind: str, key: dict[str, str], content: bytes) -> None:
        with staged(self._path(kind, key)) as draft:
            write_entry(draft, content)

    def _fetch(self, kind: str, key: dict[str, str]) -> bytes:
        """Nothing if the entry is absent or damaged."""
        path = self._path(kind, key)
        return read_entry(path) if path.exists() else b""
