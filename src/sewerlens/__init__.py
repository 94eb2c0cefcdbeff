"""Finds defects in sewer CCTV. `Client` is the way in; see docs/clients.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sewerlens.core.errors import ImageError, ServerError, SewerLensError, UnavailableError

if TYPE_CHECKING:
    from sewerlens.client.client import Client, Result
    from sewerlens.core.detections import Detections
    from sewerlens.detection.connect import connect

__version__ = "0.1.0"
__all__ = [
    "Client",
    "Detections",
    "ImageError",
    "Result",
    "ServerError",
    "SewerLensError",
    "UnavailableError",
    "connect",
]

# Imported on first use, so that the server's stages and `--help` do not pay for gRPC.
_HOMES = {
    "Client": "client.client",
    "Result": "client.client",
    "Detections": "core.detections",
    "connect": "detection.connect",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sewerlens' has no attribute '{name}'")
    return getattr(import_module(f"sewerlens.{_HOMES[name]}"), name)
