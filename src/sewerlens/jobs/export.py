"""`sewerlens.export`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from sewerlens.core.bundle import Bundle
from sewerlens.core.contract import DEFAULT_MODEL_NAME
from sewerlens.core.errors import UsageError
from sewerlens.core.extras import require
from sewerlens.core.files import AnyPath
from sewerlens.core.manifest import Precision

_EXTRAS = {"cpu": "server", "tensorrt": "tensorrt"}


def export(
    model: AnyPath | Mapping[str, AnyPath],
    out: AnyPath,
    *,
    target: Literal["cpu", "tensorrt"] = "cpu",
    precision: Precision | None = None,
    cores: int | None = None,
    cache: AnyPath | None = None,
    cuda_graphs: bool = False,
    on_message: Callable[[str], None] = print,
) -> Path:
    """Write a Triton model repository, whole or not at all, and return its folder.

    Args:
        model: A bundle or `starter`; or several, by the name that clients will call.
        out: A new or empty folder, or an earlier export.
        target: What will run the network.
        precision: By default the bundle's own on a CPU, and `fp16` for TensorRT.
        cores: Of the serving machine; by default this one's.
        cache: The folder for TensorRT's plans.
        cuda_graphs: Whether Triton should replay TensorRT's kernel launches.
        on_message: Called with each line that a person should read.
    """
    if target not in _EXTRAS:
        raise UsageError(f"the target must be {' or '.join(_EXTRAS)}, not '{target}'")
    if target == "cpu" and (cache or cuda_graphs):
        raise UsageError("a cache of plans and CUDA graphs are for the target tensorrt")
    require(_EXTRAS[target], "Export")
    from sewerlens.exporting.gpu.target import TensorRt
    from sewerlens.exporting.repository import export_repository
    from sewerlens.exporting.targets import CPU

    named = model if isinstance(model, Mapping) else {DEFAULT_MODEL_NAME: model}
    bundles = {
        name: given if isinstance(given, Bundle) else Bundle.open(given)
        for name, given in named.items()
    }
    plans = Path(cache) if cache else None
    runner = CPU if target == "cpu" else TensorRt.on_this_gpu(plans, cuda_graphs, on_message)
    export_repository(bundles, Path(out), precision, cores, runner)
    return Path(out)
