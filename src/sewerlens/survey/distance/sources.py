"""A survey's distances, from the counter readings in its scan or from the crawler's log."""

import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from sewerlens.core.errors import InputError, TableError
from sewerlens.survey.distance.log import DistanceLog
from sewerlens.survey.distance.odometer import Odometer, convert
from sewerlens.survey.distance.reading import second_of
from sewerlens.survey.records import Unit
from sewerlens.survey.scan.stored import Scan

_LOG_GAP_SECONDS = 60


@dataclass(frozen=True)
class Distances:
    """`rows` has the distance at the first frame of each second, as in `distances.csv`."""

    odometer: Odometer
    source: Literal["counter", "log"]
    rows: dict[float, float | None]


def measure_distances(scan: Scan, log: DistanceLog | None, unit: Unit | None) -> Distances:
    """From the log if there is one, and in `unit` if one is asked for."""
    seconds = itertools.groupby((frame.time for frame in scan.frames), second_of)
    times = [next(within) for _, within in seconds]
    if log:
        odometer = _from_log(scan, log, unit)
        return Distances(odometer, "log", {time: odometer.distance_at(time) for time in times})
    odometer = _from_counter(scan, unit)
    # Only what was read there, and nothing in between.
    return Distances(odometer, "counter", {time: odometer.readings.get(time) for time in times})


def _from_log(scan: Scan, log: DistanceLog, unit: Unit | None) -> Odometer:
    if scan.end_time is None:
        raise InputError("a distance log needs a video, since stills have no times")
    if log.readings[0][0] > scan.end_time:
        raise TableError("the distance log starts after the video ends; give times in the video")
    readings = [(time, convert(value, log.unit, unit)) for time, value in log.readings]
    return Odometer(readings, unit or log.unit, _LOG_GAP_SECONDS)


def _from_counter(scan: Scan, wanted: Unit | None) -> Odometer:
    figures = {frame.time: frame.counter for frame in scan.frames if frame.counter}
    units = Counter(figure.unit for figure in figures.values() if figure.unit)
    shown = units.most_common(1)[0][0] if units else None
    unit = wanted or shown
    readings = [
        (time, convert(figure.value, figure.unit or shown, unit))
        for time, figure in figures.items()
        # Among stills in both units, one that shows none could be in either.
        if figure.unit or len(units) < 2
    ]
    if scan.is_stills:
        return Odometer(readings, unit, steady=False)
    return Odometer.checked(readings, unit)
