"""Reads a checkpoint of Megvii's YOLOX, without running any code that it holds."""

import pickle
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sewerlens.core.errors import BundleError
from sewerlens.networks.yolox.network import VARIANTS, Yolox
from sewerlens.packing.foreign.found import Found, outlines

_ULTRALYTICS = re.compile(r"\b(ultralytics\.nn|models\.yolo)\.")
_CLASS_BIAS = "head.cls_preds.0.bias"
# A run on Pascal VOC stores its best AP as a NumPy scalar, under NumPy 1's name or NumPy 2's.
_SCALAR = np.float64(0).__reduce__()[0]
_HARMLESS: list[Any] = [
    *((_SCALAR, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")),
    np.dtype,
    *(type(np.dtype(kind)) for kind in ("float64", "float32", "int64")),
]


def read_pth(path: Path) -> Found:
    """The variant whose layers have the file's shapes, with its weights."""
    weights = _weights(path)
    if _CLASS_BIAS not in weights:
        raise BundleError(f"{path}: not a YOLOX checkpoint, since it has no {_CLASS_BIAS}")
    class_count = len(weights[_CLASS_BIAS])
    for name, outline in outlines(class_count):
        shapes = {key: value.shape for key, value in outline.state_dict().items()}
        if shapes == {key: value.shape for key, value in weights.items()}:
            network = Yolox(VARIANTS[name], class_count)
            network.load_state_dict(weights)
            return Found(name, network.eval())
    raise BundleError(f"{path}: its layers are not those of {', '.join(VARIANTS)}")


def _weights(path: Path) -> dict[str, Tensor]:
    try:
        with torch.serialization.safe_globals(_HARMLESS), warnings.catch_warnings(action="ignore"):
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if _ULTRALYTICS.search(str(error)):
            raise BundleError(
                f"{path}: an Ultralytics model; only YOLOX can be imported, "
                "but `sewerlens train` reads the same datasets"
            ) from error
        raise BundleError(
            f"{path}: not a checkpoint of plain weights; anything else could run code when opened"
        ) from error
    except Exception as error:  # A damaged archive raises many kinds.
        raise BundleError(f"{path}: damaged, or not a PyTorch checkpoint") from error
    stored = stored.get("model", stored) if isinstance(stored, dict) else None
    return {
        # The prefix is from training on several GPUs, and the totals from counting operations.
        str(key).removeprefix("module."): value
        for key, value in (stored.items() if isinstance(stored, dict) else ())
        if isinstance(value, Tensor) and not str(key).endswith(("total_ops", "total_params"))
    }
