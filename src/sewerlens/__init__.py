"""Finds defects in sewer CCTV. `Client` is the way in; see docs/clients.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sewerlens.core.access import Tls
from sewerlens.core.errors import (
    AccessError,
    ImageError,
    OverloadedError,
    ServerError,
    SewerLensError,
    UnavailableError,
)
from sewerlens.core.extras import require

if TYPE_CHECKING:
    from sewerlens.client.async_client import AsyncClient
    from sewerlens.client.client import Client
    from sewerlens.client.result import Result
    from sewerlens.core.detections import Detections
    from sewerlens.detection.connect import connect
    from sewerlens.survey.archive.batch import inspect
    from sewerlens.survey.exchange.compare import compare
    from sewerlens.survey.exchange.convert import convert
    from sewerlens.survey.exchange.grade import grade
    from sewerlens.survey.review.apply import review, review_all
    from sewerlens.survey.settings import Settings

__version__ = "0.4.0"
__all__ = [
    "AccessError",
    "AsyncClient",
    "Client",
    "Detections",
    "ImageError",
    "OverloadedError",
    "Result",
    "ServerError",
    "Settings",
    "SewerLensError",
    "Tls",
    "UnavailableError",
    "compare",
    "connect",
    "convert",
    "grade",
    "inspect",
    "review",
    "review_all",
]

# Imported on first use, so that the server's stages and `--help` do not pay for gRPC.
_HOMES = {
    "AsyncClient": "client.async_client",
    "Client": "client.client",
    "Result": "client.result",
    "Detections": "core.detections",
    "connect": "detection.connect",
    "inspect": "survey.archive.batch",
    "review": "survey.review.apply",
    "compare": "survey.exchange.compare",
    "convert": "survey.exchange.convert",
    "grade": "survey.exchange.grade",
    "review_all": "survey.review.apply",
    "Settings": "survey.settings",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sewerlens' has no attribute '{name}'")
    if _HOMES[name].startswith("survey."):
        require("survey", f"sewerlens.{name}")
    return getattr(import_module(f"sewerlens.{_HOMES[name]}"), name)
