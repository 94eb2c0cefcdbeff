"""The observations of one report or many, as a table for a Python program."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sewerlens.core.errors import ReportError
from sewerlens.core.files import AnyPath
from sewerlens.core.images import to_pil
from sewerlens.core.rows import Rows, positions
from sewerlens.standards.pipes import METRES
from sewerlens.survey.records import OBSERVATIONS, Observation, Survey, report_folders
from sewerlens.survey.report.outputs import draw_snapshot
from sewerlens.survey.report.spreadsheet import COLUMNS, observation_rows


class _Row(NamedTuple):
    observation: Observation
    folder: Path
    cells: tuple[object, ...]


@dataclass(frozen=True, repr=False)
class Observations:
    """The observations that stand, which are all but the rejected, in their reports' order.

    A position gives an `Observation`. A slice, a mask or a list of positions gives `Observations`.
    """

    _rows: Sequence[_Row]

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read a report's folder, or a folder of reports."""
        if not (folders := report_folders(Path(path))):
            raise ReportError(f"{path}: neither it nor a folder in it has an {OBSERVATIONS}")
        return cls.of((Survey.load(folder), folder) for folder in folders)

    @classmethod
    def of(cls, reports: Iterable[tuple[Survey, Path]]) -> Self:
        """From surveys that are at hand, each with its report's folder."""
        rows = []
        for survey, folder in reports:
            pairs = zip(survey.standing, observation_rows(survey, str(folder)), strict=True)
            rows += [_Row(found, folder.absolute(), cells) for found, cells in pairs]
        return cls(rows)

    def __repr__(self) -> str:
        return f"Observations(labels={self.labels})"

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Observation]:
        return (row.observation for row in self._rows)

    @overload
    def __getitem__(self, rows: int) -> Observation: ...
    @overload
    def __getitem__(self, rows: Rows) -> Self: ...
    def __getitem__(self, rows: int | Rows) -> Observation | Self:
        chosen = [self._rows[at] for at in positions(rows, len(self))]
        return chosen[0].observation if isinstance(rows, int | np.integer) else type(self)(chosen)

    @property
    def labels(self) -> tuple[str, ...]:
        """The class names."""
        return tuple(found.label for found in self)

    @property
    def codes(self) -> tuple[str, ...]:
        """EN 13508-2 main codes; empty for one that has none."""
        return tuple(found.code or "" for found in self)

    @property
    def kinds(self) -> tuple[str, ...]:
        """Each is `defect`, `feature` or `unusual`."""
        return tuple(found.kind for found in self)

    @property
    def scores(self) -> NDArray[np.float64]:
        """A detection's is from 0 to 1. What a reviewer added has 1, so no threshold hides it."""
        return np.array([1 if found.score is None else found.score for found in self], float)

    @property
    def metres(self) -> NDArray[np.float64]:
        """Distances along the pipe, in metres whatever each report's unit; NaN where unknown."""
        distances = np.array([found.distance for found in self], float)
        return distances * [METRES.get(found.unit or "", np.nan) for found in self]

    @property
    def defects(self) -> Self:
        """Without features and unusual places."""
        return self[np.array([kind == "defect" for kind in self.kinds], bool)]

    def only(self, *labels: str) -> Self:
        """Those with one of these labels."""
        return self[np.array([label in labels for label in self.labels], bool)]

    def draw(self) -> list[Image.Image | None]:
        """Each one's picture with its box; None for one that has no picture."""
        return [
            to_pil(draw_snapshot(found, folder)) if found.frame else None
            for found, folder, _ in self._rows
        ]

    def to_records(self) -> list[dict[str, Any]]:
        """A flat dict for each, with the columns of `observations.csv`, as pandas takes them."""
        return [dict(zip(COLUMNS, row.cells, strict=True)) for row in self._rows]
