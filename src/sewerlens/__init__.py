"""Finds defects in sewer CCTV. docs/python.md shows each name here."""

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
    UsageError,
)
from sewerlens.core.extras import require

if TYPE_CHECKING:
    from sewerlens.client.async_client import AsyncClient
    from sewerlens.client.client import Client
    from sewerlens.client.result import Result
    from sewerlens.core.bundle import Bundle
    from sewerlens.core.detections import Detections
    from sewerlens.detection.connect import connect
    from sewerlens.jobs.evaluate import evaluate
    from sewerlens.jobs.export import export
    from sewerlens.jobs.train import train
    from sewerlens.survey.archive.batch import inspect
    from sewerlens.survey.exchange.compare import compare
    from sewerlens.survey.exchange.convert import convert
    from sewerlens.survey.exchange.grade import grade
    from sewerlens.survey.report.observations import Observations
    from sewerlens.survey.review.apply import review, review_all
    from sewerlens.survey.settings import Settings

__version__ = "0.4.0"
__all__ = [
    "AccessError",
    "AsyncClient",
    "Bundle",
    "Client",
    "Detections",
    "ImageError",
    "Observations",
    "OverloadedError",
    "Result",
    "ServerError",
    "Settings",
    "SewerLensError",
    "Tls",
    "UnavailableError",
    "UsageError",
    "compare",
    "connect",
    "convert",
    "evaluate",
    "export",
    "grade",
    "inspect",
    "review",
    "review_all",
    "train",
]

# Imported on first use, so that the server's stages and `--help` do not pay for gRPC.
_HOMES = {
    "AsyncClient": "client.async_client",
    "Client": "client.client",
    "Result": "client.result",
    "Bundle": "core.bundle",
    "Detections": "core.detections",
    "connect": "detection.connect",
    "evaluate": "jobs.evaluate",
    "export": "jobs.export",
    "train": "jobs.train",
    "Observations": "survey.report.observations",
    "inspect": "survey.archive.batch",
    "review": "survey.review.apply",
    "compare": "survey.exchange.compare",
    "convert": "survey.exchange.convert",
    "grade": "survey.exchange.grade",
    "review_all": "survey.review.apply",
    "Settings": "survey.settings",
}
# By the start of a name's home. `export` checks for itself, since its extra depends on the target.
_EXTRAS = {"survey.": "survey", "jobs.evaluate": "evaluate", "jobs.train": "train"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sewerlens' has no attribute '{name}'")
    for start, extra in _EXTRAS.items():
        if _HOMES[name].startswith(start):
            require(extra, f"sewerlens.{name}")
    return getattr(import_module(f"sewerlens.{_HOMES[name]}"), name)
