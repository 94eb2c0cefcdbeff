"""Finds the text in one picture that could be a distance counter."""

from typing import NamedTuple

from sewerlens.core.decoding import Pixels
from sewerlens.survey.distance.choice import TWIN_COUNTERS
from sewerlens.survey.distance.ocr import MIN_CONFIDENCE, Line, Region, read_all
from sewerlens.survey.distance.text import Figure, find_figures


class _Candidate(NamedTuple):
    figure: Figure
    line: Line


def find_number_lines(pixels: Pixels, within: Region | None = None) -> list[Region]:
    """Where to read from now on. `within` a region that the user gave, any number will do."""
    regions = []
    for line in dict.fromkeys(line for _, line in _candidates(pixels, within, small_units=True)):
        left, top, right, bottom = line.region
        # Room on both sides for a minus sign and more digits.
        left, right = left - (bottom - top), right + (bottom - top)
        if within:
            left, right = max(left, within[0]), min(right, within[2])
        regions.append((max(0, left), max(0, top), right, bottom))
    return regions or ([within] if within else [])


def is_same_line(first: Region, second: Region) -> bool:
    """Whether two sightings are of one line, which may have grown or shrunk."""
    along = max(_overlap(first, second, 0), _overlap(second, first, 0))
    return along > 0.5 and min(_overlap(first, second, 1), _overlap(second, first, 1)) > 0.5


def read_still(pixels: Pixels, within: Region | None = None) -> Figure | None:
    """The counter of a lone picture, or None if there is none or it is in doubt."""
    candidates = [
        found for found in _candidates(pixels, within) if within or _speaks_for_itself(found)
    ]
    if not candidates:
        return None
    best = max(
        candidates,
        key=lambda found: (bool(found.figure.unit), found.figure.labelled, found.line.confidence),
    )
    rivals = [figure for figure, _ in candidates if figure.evidence >= best.figure.evidence]
    agreed = all(abs(rival.value - best.figure.value) <= TWIN_COUNTERS for rival in rivals)
    return best.figure if agreed else None


def _speaks_for_itself(candidate: _Candidate) -> bool:
    """In one picture, a number among other words may as well be a tilt or part of a name."""
    figure, line = candidate
    return bool(figure.unit) or figure.labelled or not any(map(str.isalpha, line.text))


def _candidates(
    pixels: Pixels, within: Region | None, *, small_units: bool = False
) -> list[_Candidate]:
    def counts(line: Line, figure: Figure) -> bool:
        if within is None:
            return figure.evidence > 0
        return _overlap(line.region, within, 0) > 0 and _overlap(line.region, within, 1) > 0.5

    return [
        _Candidate(figure, line)
        for line in read_all(pixels)
        if line.confidence >= MIN_CONFIDENCE
        for figure in find_figures(line.text, small_units=small_units)
        if counts(line, figure)
    ]


def _overlap(first: Region, second: Region, axis: int) -> float:
    """The share of `first`'s extent on an axis that lies within `second`'s."""
    shared = min(first[axis + 2], second[axis + 2]) - max(first[axis], second[axis])
    return shared / max(1, first[axis + 2] - first[axis])
