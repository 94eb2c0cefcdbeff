"""Sets the libraries up for a process that does SewerLens's work: the command, or a Dask worker."""

import ctypes
import os
import sys

from sewerlens.core.quiet import ignore_image_warnings

_M_ARENA_MAX = -8


def prepare_libraries() -> None:
    """Call before they are imported: they read these settings once."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Nothing here is large linear algebra, and the pool's idle threads spin at start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Frames are spread over threads whole, so OpenCV's own would only spin beside them.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    ignore_image_warnings()
    # By default glibc gives most threads a heap of their own, and each keeps the frames it freed.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, len(os.sched_getaffinity(0)))
