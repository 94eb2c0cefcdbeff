"""What the figures of datasets and of evaluations share."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sewerlens.core.files import staged


@contextmanager
def panels(
    path: Path, count: int = 1, size: tuple[float, float] = (6.4, 4.4), columns: int = 4
) -> Iterator[list[Axes]]:
    """Axes to draw on, each of `size` in inches, that are saved as one picture afterwards."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    # A class's name is text, whatever dollar signs it has.
    with rc_context({"text.parse_math": False, "axes.axisbelow": True}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
        yield [figure.add_subplot(rows, columns, at + 1) for at in range(count)]
        with staged(path) as draft:
            figure.savefig(draft, dpi=110)
