"""Writes a model repository with one ensemble for each bundle."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import numpy as np
from tritonclient.utils import serialize_byte_tensor

from sewerlens.client.payload import encode_pixels
from sewerlens.core.bundle import Bundle
from sewerlens.core.cores import usable_cores
from sewerlens.core.errors import UsageError
from sewerlens.core.files import staged
from sewerlens.core.manifest import Precision
from sewerlens.exporting.configs import ensemble_config, stage_config
from sewerlens.exporting.features import find_trunk
from sewerlens.exporting.targets import CPU, Target
from sewerlens.serving.grouping import gains_from_groups
from sewerlens.serving.layout import (
    CONFIG,
    PIPELINE,
    STAGES,
    VERSION,
    WARMUP_IMAGE,
    Stage,
    stage_name,
)
from sewerlens.serving.model_config import write_config

_MARKER = ".sewerlens-repository"
_ADAPTER = '''"""Triton's entry point for this stage. `sewerlens export` wrote this file."""

from sewerlens.serving.stages.{stage} import TritonPythonModel

__all__ = ["TritonPythonModel"]
'''


def export_repository(
    bundles: Mapping[str, Bundle],
    out: Path,
    precision: Precision | None = None,
    cores: int | None = None,
    target: Target = CPU,
    *,
    joined: bool = False,
) -> None:
    """Write `out` whole or not at all, replacing an earlier export.

    Args:
        bundles: By the model name that clients will call.
        out: A new or empty folder, or an earlier export.
        precision: By default, the target's own choice for each bundle.
        cores: Of the serving machine; by default, those that this process may use.
        target: What will run the network.
        joined: Whether a small network's three steps share one stage, which is faster on a CPU.
    """
    if precision not in (None, *get_args(Precision)):
        raise UsageError(f"the precision must be one of {', '.join(get_args(Precision))}")
    _check_names(list(bundles))
    _check_replaceable(out)
    cores = cores or usable_cores()
    with staged(out) as draft:
        written = []
        for name, bundle in bundles.items():
            chosen = precision or target.default_precision(bundle)
            is_small = gains_from_groups(*bundle.manifest.canvas)
            stages = (PIPELINE,) if joined and is_small else STAGES
            written += _write_ensemble(draft, name, bundle, chosen, cores, target, stages)
        (draft / _MARKER).write_text("".join(f"{model}\n" for model in written))


def _check_names(names: list[str]) -> None:
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
            raise UsageError(f"'{name}' cannot name a model; use letters, digits, '_', '.' and '-'")
        for stage in (*STAGES, PIPELINE):
            if stage_name(name, stage) in names:
                raise UsageError(f"'{stage_name(name, stage)}' is already a stage of '{name}'")


def _check_replaceable(out: Path) -> None:
    if not out.exists():
        return
    marker = out / _MARKER
    ours = {_MARKER, *marker.read_text().split()} if marker.is_file() else set()
    if not out.is_dir() or any(entry.name not in ours for entry in out.iterdir()):
        raise UsageError(f"{out} holds files that export did not write; choose a new folder")


def _write_ensemble(
    repository: Path,
    name: str,
    bundle: Bundle,
    precision: Precision,
    cores: int,
    target: Target,
    stages: tuple[Stage, ...],
) -> list[str]:
    # Clients are told the precision that is served, whatever the bundle's default.
    manifest = bundle.manifest.model_copy(update={"precision": precision})
    (repository / name / VERSION).mkdir(parents=True)
    # Triton needs the version folder, and git and many copying tools drop an empty one.
    (repository / name / VERSION / ".keep").touch()
    trunk = find_trunk(bundle.folder)
    configs = {
        stage: target.fit(stage_config(name, stage, manifest, trunk), stage, cores)
        for stage in stages
    }
    write_config(repository / name / CONFIG, ensemble_config(name, manifest, configs.values()))
    for stage, config in configs.items():
        folder = repository / config.name
        (folder / VERSION).mkdir(parents=True)
        write_config(folder / CONFIG, config)
        if config.backend == "python":
            (folder / VERSION / "model.py").write_text(_ADAPTER.format(stage=stage))

    network = configs.get("network") or configs[PIPELINE]
    target.write_network(bundle, precision, repository / network.name / VERSION)
    warmup = repository / stage_name(name, stages[0]) / "warmup" / WARMUP_IMAGE
    warmup.parent.mkdir()
    image = np.array([encode_pixels(np.zeros((16, 16, 3), np.uint8))], dtype=object)
    warmup.write_bytes(serialize_byte_tensor(image).item())
    return [name, *(stage_name(name, stage) for stage in stages)]
