"""The repository that an embedded server runs, which is exported once and then kept."""

import hashlib
import io
import tempfile
import zipfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from sewerlens import __version__
from sewerlens.core.bundle import Bundle
from sewerlens.core.manifest import Precision
from sewerlens.serving.cache import cached

# The code that an export runs. A checkout changes while its version stays the same.
_PACKAGES = ("client", "core", "exporting", "serving")
_LIBRARIES = ("numpy", "onnx")


def write_embedded(bundles: Mapping[str, Bundle], precision: Precision | None, out: Path) -> None:
    """Write a repository at `out`, in which each small network has its steps in one stage."""

    def export() -> bytes:
        from sewerlens.exporting.repository import export_repository  # ONNX is slow to import.

        packed = io.BytesIO()
        with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
            export_repository(bundles, folder := Path(scratch, out.name), precision, joined=True)
            with zipfile.ZipFile(packed, "w") as archive:
                for path in folder.rglob("*"):
                    entry = zipfile.ZipInfo(path.relative_to(folder).as_posix())
                    if path.is_file():
                        archive.writestr(entry, path.read_bytes())
        return packed.getvalue()

    models = {name: bundle.manifest.model_id for name, bundle in bundles.items()}
    key = ["repository", models, precision, _code_hash(), [*map(version, _LIBRARIES)]]
    with zipfile.ZipFile(io.BytesIO(cached(key, export))) as archive:
        archive.extractall(out)


def _code_hash() -> str:
    root, digest = Path(__file__).parents[1], hashlib.sha256(__version__.encode())
    for path in sorted(path for name in _PACKAGES for path in (root / name).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
