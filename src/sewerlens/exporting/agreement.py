"""Whether a graph gives the candidates that PyTorch gives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sewerlens.core.manifest import Precision

_BEST_COMPARED = 5


class _Tolerance(NamedTuple):
    score: float
    box: float  # As a share of the box's longer side.
    agreeing: float  # The share of the compared candidates that must be within both.


_TOLERANCES: dict[Precision, _Tolerance] = {
    "fp32": _Tolerance(score=1e-3, box=1e-2, agreeing=1.0),
    "fp16": _Tolerance(score=0.03, box=0.05, agreeing=1.0),
    "int8": _Tolerance(score=0.15, box=0.25, agreeing=0.9),
}


def disagreement(
    expected: Sequence[NDArray[Any]], actual: Sequence[NDArray[Any]], precision: Precision
) -> str | None:
    """Why `actual` is too far from `expected`, or None. Both are a graph's three outputs.

    Near ties come out in any order, so each of the best expected candidates is looked for among
    all of that frame's actual ones.
    """
    if not all(np.isfinite(output).all() for output in actual):
        return "its output is not finite"
    tolerance = _TOLERANCES[precision]
    boxes, scores, classes = (output[:, :_BEST_COMPARED, None] for output in expected)
    other_boxes, other_scores, other_classes = (output[:, None] for output in actual)
    sides = (boxes[..., 2:] - boxes[..., :2]).max(axis=-1)
    matched = (
        (classes == other_classes)
        & (np.abs(scores - other_scores) <= tolerance.score)
        & (np.abs(boxes - other_boxes).max(axis=-1) <= tolerance.box * sides)
    ).any(axis=-1)
    # A candidate that ties with the last one kept may rightly have been cut.
    cut = np.isclose(scores[..., 0], other_scores[..., -1], rtol=tolerance.score, atol=0)
    share = float((matched | cut).mean())
    if share < tolerance.agreeing:
        return f"only {share:.0%} of PyTorch's best candidates are among its own"
    return None
