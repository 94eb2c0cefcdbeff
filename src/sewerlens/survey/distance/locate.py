"""Finds which text in a picture is the distance counter."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sewerlens.core.decoding import Pixels
from sewerlens.survey.distance.ocr import Line, Region, read_all
from sewerlens.survey.distance.text import Figure, find_figures
from sewerlens.survey.records import Unit

MIN_CONFIDENCE = 0.8

_ENOUGH_FRAMES = 3
# Two counters in one picture, as from the crawler and from its software, differ by less.
_TWIN_COUNTERS = 1.0


@dataclass(frozen=True)
class CounterPlace:
    """Where the counter is, and its form: None where that is not known."""

    region: Region
    unit: Unit | None = None
    decimals: int | None = None


class _Candidate(NamedTuple):
    figure: Figure
    line: Line


def locate_counter(frames: Iterable[Pixels], within: Region | None = None) -> CounterPlace | None:
    """Search frames from all over a video, stopping as soon as they leave no doubt.

    A counter is a number that stays in its place and changes its value. If the user says that it
    is `within` a region, any number there will do.
    """
    places: list[list[_Candidate]] = []
    searched = 0
    for pixels in frames:
        searched += 1
        for candidate in _candidates(pixels, within):
            home = next((one for one in places if _same_place(one[0], candidate)), None)
            if home is None:
                places.append([candidate])
            else:
                home.append(candidate)
        sure = [
            one
            for one in places
            if len(one) >= _ENOUGH_FRAMES and _changes(one) and one[0].figure.unit
        ]
        if sure:
            places = sure
            break
    possible = [
        one for one in places if within or _changes(one) or (searched == 1 and one[0].figure.unit)
    ]
    if not possible:
        return CounterPlace(within) if within else None
    return _place_of(max(possible, key=_merit), within)


def read_still(pixels: Pixels, within: Region | None = None) -> Figure | None:
    """The counter of a lone picture, or None if there is none or it is in doubt."""
    candidates = [one for one in _candidates(pixels, within) if within or _speaks_for_itself(one)]
    if not candidates:
        return None
    best = max(
        candidates,
        key=lambda one: (bool(one.figure.unit), one.figure.labelled, one.line.confidence),
    )
    rivals = [one.figure for one in candidates if one.figure.evidence >= best.figure.evidence]
    agreed = all(abs(rival.value - best.figure.value) <= _TWIN_COUNTERS for rival in rivals)
    return best.figure if agreed else None


def _speaks_for_itself(candidate: _Candidate) -> bool:
    """In one picture, a number among other words may as well be a tilt or part of a name."""
    figure, line = candidate
    return bool(figure.unit) or figure.labelled or not any(map(str.isalpha, line.text))


def _candidates(pixels: Pixels, within: Region | None) -> list[_Candidate]:
    def counts(line: Line, figure: Figure) -> bool:
        if within is None:
            return figure.evidence > 0
        return _overlap(line.region, within, 0) > 0 and _overlap(line.region, within, 1) > 0.5

    return [
        _Candidate(figure, line)
        for line in read_all(pixels)
        if line.confidence >= MIN_CONFIDENCE
        for figure in find_figures(line.text)
        if counts(line, figure)
    ]


def _overlap(first: Region, second: Region, axis: int) -> float:
    """The share of `first`'s extent on an axis that lies within `second`'s."""
    shared = min(first[axis + 2], second[axis + 2]) - max(first[axis], second[axis])
    return shared / max(1, first[axis + 2] - first[axis])


def _same_place(first: _Candidate, second: _Candidate) -> bool:
    aligned = all(_overlap(first.line.region, second.line.region, axis) > 0.5 for axis in (0, 1))
    # Two numbers in one line of one frame are two things.
    return aligned and first.figure.unit == second.figure.unit and first.line is not second.line


def _changes(place: list[_Candidate]) -> bool:
    return len({one.figure.value for one in place}) > 1


def _merit(place: list[_Candidate]) -> tuple[bool, int, float, float]:
    values = [one.figure.value for one in place]
    evidence = sum(one.figure.evidence for one in place)
    confidence = sum(one.line.confidence for one in place)
    return _changes(place), evidence, round(max(values) - min(values)), confidence


def _place_of(place: list[_Candidate], within: Region | None) -> CounterPlace:
    lefts, tops, rights, bottoms = (
        sorted(side) for side in zip(*(one.line.region for one in place), strict=True)
    )
    top, bottom = tops[len(tops) // 2], bottoms[len(bottoms) // 2]
    # Room on both sides for a minus sign and more digits.
    left, right = lefts[0] - (bottom - top), rights[-1] + (bottom - top)
    if within:
        left, right = max(left, within[0]), min(right, within[2])
    decimals = [one.figure.decimals for one in place]
    usual = max(sorted(decimals, reverse=True), key=decimals.count)
    return CounterPlace((max(0, left), max(0, top), right, bottom), place[0].figure.unit, usual)
