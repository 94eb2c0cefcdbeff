"""Decides which of the numbers in a video is its distance counter.

It is the one that moves with the picture's own travel. Where several do, or the picture tells
nothing, their form decides: a unit, a label such as "Dist", and counting up rather than down.
"""

import itertools
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from sewerlens.survey.distance.odometer import convert
from sewerlens.survey.distance.progress import PictureProgress
from sewerlens.survey.distance.text import Figure

Series = dict[float, Figure]

# Two counters in one picture, as from the crawler and from its software, differ by less.
TWIN_COUNTERS = 1.0

_ENOUGH_STEPS = 4
_MIN_FIT = 0.35
_CLEARLY_BETTER_FIT = 0.25
# Half of the smallest pipe's radius, and twice that of a tunnel.
_METRES_PER_RADIUS = (0.015, 4.0)
_MOST_SHARED_TIMES = 0.2

NOT_FOUND = "no distance counter was found"
NOT_MOVING_WITH_PICTURE = "no number in the picture moves with the camera's travel"
AMBIGUOUS = "several numbers could be the distance counter"


class Choice(NamedTuple):
    """The counter's readings by time, or why there are none."""

    readings: Series
    doubt: str | None = None


class _Candidate(NamedTuple):
    """`fit` is from 0 to 1, and None where the picture does not tell.

    It `is_named` if some word that is not known to mean a distance comes before it.
    """

    series: Series
    fit: float | None
    counts_up: bool
    evidence: int
    is_named: bool


def choose_counter(
    numbers: Sequence[Series], progress: PictureProgress, *, is_pointed_out: bool = False
) -> Choice:
    """If the user has pointed out where the counter is, it need not change."""
    changing = [series for series in numbers if len({at.value for at in series.values()}) > 1]
    # One frame cannot show a change.
    lone = [s for s in numbers if len(progress) == 1 and all(at.unit for at in s.values())]
    candidates = [
        _judge(series, progress)
        for series in changing or (numbers if is_pointed_out else lone)
        if series
    ]
    if not candidates:
        return Choice({}, NOT_FOUND)
    plausible = [found for found in candidates if found.fit is None or found.fit >= _MIN_FIT]
    if not plausible:
        return Choice({}, NOT_MOVING_WITH_PICTURE)
    # A counter may move to another place, or give way to another, so each time has its own rivals.
    readings: Series = {}
    is_ambiguous = False
    standing = [found for found in plausible if not any(_beats(b, found) for b in plausible)]
    for found in sorted(standing, key=lambda found: -len(found.series)):
        rivals = (other for other in standing if _are_simultaneous(found.series, other.series))
        if not all(_are_twins(found.series, other.series) for other in rivals):
            is_ambiguous = True
        elif not readings or _continues(found, readings):
            readings = found.series | readings
    doubt = AMBIGUOUS if is_ambiguous and not readings else None
    return Choice(dict(sorted(readings.items())), doubt)


def _judge(series: Series, progress: PictureProgress) -> _Candidate:
    readings = [(time, figure.value) for time, figure in series.items()]
    rates = np.array(progress.rates(readings))
    evidence = round(median(figure.evidence for figure in series.values()))
    is_named = median(figure.named for figure in series.values()) > 0
    counts_up = bool(np.median(rates) > 0) if len(rates) else readings[-1][1] >= readings[0][1]
    if len(rates) < _ENOUGH_STEPS:
        return _Candidate(series, None, counts_up, evidence, is_named)
    usual = float(np.median(rates))
    # A counter keeps in proportion to the travel, whereas a tilt goes up and down.
    in_proportion = (rates * usual > 0) & (np.abs(np.log(np.abs(rates / (usual or 1)))) < 1)
    fit = float(in_proportion.mean() - (rates * usual <= 0).mean())
    unit = next(iter(series.values())).unit
    metres = convert(1000 * abs(usual), unit, "m") / 1000
    if unit and not _METRES_PER_RADIUS[0] <= metres <= _METRES_PER_RADIUS[1]:
        fit = 0
    # A timer runs on while the camera stands. So does a counter over a frozen picture, but at
    # its own pace.
    paces = progress.paces_while_standing(readings)
    if len(paces) >= _ENOUGH_STEPS and not unit and abs(median(paces) - 1) < 0.05:
        fit = 0
    return _Candidate(series, fit, counts_up, evidence, is_named)


def _beats(first: _Candidate, second: _Candidate) -> bool:
    """Whether `first` is the likelier counter at the times when `second` shows."""
    if not _are_simultaneous(second.series, first.series):
        return False
    if 2 * len(first.series) < len(second.series):
        return False
    if 2 * len(second.series) < len(first.series):
        return True
    lead = 0 if first.fit is None or second.fit is None else first.fit - second.fit
    if abs(lead) > _CLEARLY_BETTER_FIT:
        return lead > 0
    if first.counts_up != second.counts_up and _add_up(first.series, second.series):
        return first.counts_up
    return (first.evidence, second.is_named) > (second.evidence, first.is_named)


def _continues(candidate: _Candidate, readings: Series) -> bool:
    """Whether it is the counter at other times: it moves with the picture, or has its form."""
    series = candidate.series
    is_alike = next(iter(series.values())).form == next(iter(readings.values())).form
    return bool(candidate.fit or is_alike) and not _are_simultaneous(series, readings)


def _are_simultaneous(first: Series, second: Series) -> bool:
    return len(first.keys() & second.keys()) > _MOST_SHARED_TIMES * min(len(first), len(second))


def _pairs(first: Series, second: Series) -> list[tuple[float, float]]:
    """Their values at the times that they share, in the first one's unit."""
    return [
        (figure.value, convert(second[time].value, second[time].unit, figure.unit))
        for time, figure in first.items()
        if time in second
    ]


def _are_twins(first: Series, second: Series) -> bool:
    return median(abs(own - other) for own, other in _pairs(first, second)) <= TWIN_COUNTERS


def _add_up(first: Series, second: Series) -> bool:
    """Whether one is the distance gone and the other what remains."""
    steps = [
        (own - last, other - last_other)
        for (last, last_other), (own, other) in itertools.pairwise(_pairs(first, second))
        if own != last
    ]
    return bool(steps) and median(abs(own + other) / abs(own) for own, other in steps) < 0.2
