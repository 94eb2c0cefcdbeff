"""Drops the counter's readings that their neighbours, or the picture's own travel, contradict."""

import itertools
import math
from collections.abc import Sequence

from sewerlens.survey.distance.odometer import SPIKE_METRES, Odometer, interpolate
from sewerlens.survey.distance.progress import PictureProgress, Reading
from sewerlens.survey.records import Unit

_MIN_RUN = 3
_LONGEST_EXCURSION = 10
_NEAR_ZERO_METRES = 1.5


def checked_odometer(
    readings: Sequence[Reading], unit: Unit | None, progress: PictureProgress | None = None
) -> Odometer:
    """From OCR's readings, less those that cannot be true."""
    rough = Odometer(readings, unit, progress=progress)
    runs = _without_wrong_digits(rough, _runs_without_excursions(rough))
    kept = [at for run in runs if len(run) >= _MIN_RUN or len(runs) == 1 for at in run]
    return Odometer(_without_stuck(rough, _without_spikes(rough, kept)), unit, progress=progress)


def _runs_without_excursions(rough: Odometer) -> list[list[Reading]]:
    """Readings that follow on. A real jump stays; a misreading comes back to where it left."""
    runs: list[list[Reading]] = []
    for reading in rough.readings.items():
        if runs and rough.can_follow(runs[-1][-1], reading):
            runs[-1].append(reading)
        elif (
            len(runs) > 1
            and _may_be_excursion(runs[-1], runs[-2])
            and rough.can_follow(runs[-2][-1], reading)
            and abs(reading[1] - runs[-2][-1][1]) < abs(reading[1] - runs[-1][-1][1])
        ):
            runs.pop()
            runs[-1].append(reading)
        else:
            runs.append([reading])
    return runs


def _may_be_excursion(run: list[Reading], before: list[Reading]) -> bool:
    is_brief = len(run) < min(_MIN_RUN * len(before), _LONGEST_EXCURSION)
    # A minus sign that is missed once is missed for as long as the camera stands.
    lacks_sign = before[-1][1] < 0 and all(value == -before[-1][1] for _, value in run)
    return is_brief or lacks_sign


def _without_wrong_digits(rough: Odometer, runs: list[list[Reading]]) -> list[list[Reading]]:
    """Of two runs that would follow on but for one leading digit, the shorter was misread."""
    kept: list[list[Reading]] = []
    for run in runs:
        if not (kept and _is_one_digit_off(rough, kept[-1], run)):
            if kept and rough.can_follow(kept[-1][-1], run[0]):
                kept[-1] += run
            else:
                kept.append(run)
        elif len(run) > len(kept[-1]):
            kept[-1] = run
    return kept


def _is_one_digit_off(rough: Odometer, before: list[Reading], after: list[Reading]) -> bool:
    (_, last), (time, first) = before[-1], after[0]
    is_reset = abs(first) * rough.metres_per_unit < _NEAR_ZERO_METRES and len(before) >= _MIN_RUN
    leap = first - last
    if is_reset or abs(leap) < 9:
        return False
    place = 10 ** math.floor(math.log10(abs(leap) + 1))
    # An operator may well correct the counter by ten, and carry on.
    if place == 10 and min(len(before), len(after)) > _LONGEST_EXCURSION:
        return False
    steps = (*itertools.pairwise(before[-3:]), *itertools.pairwise(after[:3]))
    speed = max((abs(b[1] - a[1]) / (b[0] - a[0]) for a, b in steps), default=0)
    rest = abs(leap - round(leap / place) * place)
    return rest <= 2 * speed * (time - before[-1][0]) + SPIKE_METRES / rough.metres_per_unit


def _without_spikes(rough: Odometer, readings: list[Reading]) -> list[Reading]:
    """Drop a reading that sticks out from both neighbours, as a half-changed digit does."""
    # How far each lies off the line between its neighbours, if it lies outside both.
    offsets = [0.0] * len(readings)
    for index in range(1, len(readings) - 1):
        before, now, after = readings[index - 1 : index + 2]
        low, high = sorted((before[1], after[1]))
        sticks_out = max(low - now[1], now[1] - high) * rough.metres_per_unit > SPIKE_METRES
        # Beside a real jump there is only one neighbour to go by.
        if sticks_out and rough.can_follow(before, after) and not rough.turns(before, now, after):
            offsets[index] = abs(now[1] - interpolate(before, after, now[0]))
    # A spike makes its neighbour stick out the other way, but less.
    return [
        reading
        for index, reading in enumerate(readings)
        if not offsets[index] or offsets[index] < max(offsets[index - 1 : index + 2])
    ]


def _without_stuck(rough: Odometer, readings: list[Reading]) -> list[Reading]:
    """Drop what a counter showed while it stood and the picture travelled on."""
    kept = []
    for _, alike in itertools.groupby(readings, key=lambda reading: reading[1]):
        first, *rest = alike
        kept += [first] if rest and rough.is_stuck(first, rest[-1]) else [first, *rest]
    return kept
