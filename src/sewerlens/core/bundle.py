"""A trained model as a folder that never changes, named by a hash of its content."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sewerlens.core.errors import BundleError
from sewerlens.core.files import file_hash
from sewerlens.core.manifest import Manifest
from sewerlens.core.versioned import read_versioned

PACKAGED = ("starter", "starter-fast")

MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
GRAPH = "network.onnx"
CALIBRATION = "calibration.json"
REFERENCE = "reference.npz"
_HASHED_FILES = (WEIGHTS, GRAPH, CALIBRATION, REFERENCE)


@dataclass(frozen=True)
class Bundle:
    """A bundle whose files have been checked against its manifest."""

    folder: Path
    manifest: Manifest

    def __fspath__(self) -> str:
        """So that it may be given wherever a bundle's folder may."""
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Bundle({str(self.folder)!r}, model_id={self.manifest.model_id!r})"

    @classmethod
    def open(cls, location: str | os.PathLike[str] = "starter") -> "Bundle":
        """Read and verify a folder, or a `PACKAGED` model by name; or raise `BundleError`."""
        folder = Path(location)
        if str(folder) in PACKAGED and not (folder / MANIFEST).exists():
            folder = Path(__file__).parents[1] / folder
        if folder.is_file():
            raise BundleError(
                f"{folder}: a file, but a bundle is a folder; `sewerlens import` makes one from "
                "a YOLOX model, though not from an Ultralytics one"
            )
        if not (folder / MANIFEST).is_file():
            raise BundleError(
                f"{folder}: not a bundle, since it has no {MANIFEST}; "
                f"the packaged models are: {', '.join(PACKAGED)}"
            )
        manifest = read_versioned(Manifest, folder / MANIFEST, BundleError)
        digests = _digests(folder)
        changed = [name for name in _HASHED_FILES if digests.get(name) != manifest.files.get(name)]
        if _model_id(manifest.model_dump(mode="json", exclude_unset=True)) != manifest.model_id:
            changed.insert(0, MANIFEST)
        if changed:
            raise BundleError(f"{folder}: {changed[0]} is missing, damaged or changed")
        return cls(folder, manifest)


def seal(folder: Path, manifest: Manifest) -> Manifest:
    """Write the manifest beside a bundle's finished files, with their hashes and its id."""
    stored = manifest.model_dump(mode="json") | {"files": _digests(folder)}
    stored["model_id"] = _model_id(stored)
    text = json.dumps(stored, indent=2, ensure_ascii=False) + "\n"
    (folder / MANIFEST).write_text(text, encoding="utf-8")
    return Manifest.model_validate(stored)


def _digests(folder: Path) -> dict[str, str]:
    return {name: file_hash(folder / name) for name in _HASHED_FILES if (folder / name).exists()}


def _model_id(stored: dict[str, Any]) -> str:
    # Over the values as stored, so that fields added by later releases leave old ids alone.
    content = json.dumps(stored | {"model_id": ""}, sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]
