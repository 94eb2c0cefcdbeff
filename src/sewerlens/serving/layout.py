"""Names inside a model repository."""

from typing import Literal

Stage = Literal["preprocess", "network", "nms", "pipeline"]
STAGES: tuple[Stage, ...] = ("preprocess", "network", "nms")
# The one stage of an ensemble whose three steps are joined.
PIPELINE: Stage = "pipeline"

CONFIG = "config.pbtxt"
VERSION = "1"
NETWORK_FILE = "network.onnx"
WARMUP_IMAGE = "image"
STAGE_PARAMETER = "stage"
THREADS_PARAMETER = "threads"
# A tensor that goes from the first stage straight to the last; see admission.py.
TICKET = "ticket"


def stage_name(ensemble: str, stage: Stage) -> str:
    """Stages carry their ensemble's name, so that several ensembles share a server."""
    return f"{ensemble}_{stage}"
