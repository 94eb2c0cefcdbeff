"""Picks rows as NumPy does, for results that are tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = slice | Sequence[int] | NDArray[Any]


def positions(rows: int | Rows, count: int) -> NDArray[np.intp]:
    """The rows, out of `count`, that a position, slice, list of positions or mask chooses."""
    if isinstance(rows, bool):  # What comparing a tuple of names with one name gives.
        raise TypeError("a mask needs a value for each row; to pick by label, use only('roots')")
    return np.atleast_1d(np.arange(count)[rows])
