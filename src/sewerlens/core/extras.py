"""Tells which optional part of the package a job lacks, before the job starts."""

import sys
from importlib.util import find_spec

from sewerlens.core.errors import MissingExtraError

_MODULES = {
    "survey": (
        "av",
        "cv2",
        "jinja2",
        "lxml",
        "openvino",
        "pyogrio",
        "pyproj",
        "rapidocr",
        "scipy",
        "yaml",
    ),
    "cluster": ("distributed",),
    "evaluate": ("cv2", "faster_coco_eval", "matplotlib", "yaml"),
    "server": ("cv2", "loky", "onnx", "openvino", "safetensors"),
    "tensorrt": ("cuda", "loky", "onnx", "safetensors"),
    "train": ("torch", "torchvision", "timm", "nncf", "onnxruntime", "onnxscript", "openvino"),
}


def require(extra: str, job: str) -> None:
    """Raise `MissingExtraError` unless the extra's libraries are installed."""
    if not all(map(find_spec, _MODULES[extra])):
        raise missing(extra, job)


def missing(extra: str, job: str) -> MissingExtraError:
    """The error that tells how to install an extra."""
    return MissingExtraError(
        f"{job} needs the '{extra}' extra; run: {pip_command(f'sewerlens[{extra}]')}"
    )


def pip_command(requirement: str) -> str:
    """Names this very Python, where pip adds an extra to the SewerLens that is installed."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if not find_spec("pip"):  # uv's environments have none.
        return f'uv pip install --python {python} "{requirement}"'
    return f'{python} -m pip install "{requirement}"'
