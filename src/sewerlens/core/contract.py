"""Names and limits of the gRPC contract, shared by the server's stages and the client."""

from typing import Literal

from sewerlens.core.errors import ImageError, UsageError

Resize = Literal["letterbox", "stretch"]

DEFAULT_MODEL_NAME = "sewer_defects"
DEFAULT_PORT = 8001
MANIFEST_PARAMETER = "manifest"

MAX_BATCH = 16
MAX_DETECTIONS = 100
MAX_IMAGE_BYTES = 32 * 1024 * 1024
MAX_IMAGE_PIXELS = 64_000_000
TOO_MANY_PIXELS = f"image is over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels"
# Triton gives a wrong key the same status as overload, so clients go by this text.
OVERLOADED = "the server is overloaded"

# COCO's AP wants nearly every candidate; this is the floor that YOLOX evaluates with.
EVALUATION_MIN_SCORE = 0.01

# Every family's ONNX graph takes the first and returns the others, in this order.
GRAPH_INPUT = "canvas"
GRAPH_OUTPUTS = ("candidate_boxes", "candidate_scores", "candidate_classes")
# A CPU's graph is also told the lowest score that is wanted.
GRAPH_THRESHOLD = "min_score"
# Export adds this output to a graph that has a map with one cell for so many pixels.
GRAPH_FEATURES = "trunk_features"
FEATURE_STRIDE = 16
FEATURE_CHANNELS = 96
# The name of the ensemble's output, and of the request parameter that has it filled.
FEATURES = "features"


def check_image_bytes(length: int) -> None:
    """Refuse an encoded image by its length alone, before it is read or sent."""
    if length == 0:
        raise ImageError("image is empty")
    if length > MAX_IMAGE_BYTES:
        raise ImageError(f"image is over the limit of {MAX_IMAGE_BYTES >> 20} MB")


def check_image_size(width: int, height: int) -> None:
    """Refuse an image by its declared size, before it is decoded."""
    if width * height > MAX_IMAGE_PIXELS:
        raise ImageError(TOO_MANY_PIXELS)


def check_min_score(min_score: float, name: str = "min_score") -> None:
    """Refuse a threshold that would silently hide every defect, or none."""
    if not 0 <= min_score <= 1:
        raise UsageError(f"{name} must be from 0 to 1, not {min_score:g}")
