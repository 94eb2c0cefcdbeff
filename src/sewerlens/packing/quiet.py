"""Silences the progress output of the exporter and the calibrator."""

import gc
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def quietly() -> Iterator[None]:
    """They write to standard output, which is for results, and warn about their own internals."""
    logging.disable(logging.WARNING)
    # They also make millions of objects, and each collection would walk all of PyTorch's.
    gc.freeze()
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        gc.unfreeze()
        logging.disable(logging.NOTSET)
