"""A survey's distances, from the counter readings in its scan or from the crawler's log."""

import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from sewerlens.core.errors import InputError, TableError
from sewerlens.survey.distance.log import DistanceLog
from sewerlens.survey.distance.misreads import checked_odometer
from sewerlens.survey.distance.odometer import Odometer, convert
from sewerlens.survey.distance.reading import second_of
from sewerlens.survey.records import Unit
from sewerlens.survey.scan.stored import Scan

_LOG_GAP_SECONDS = 60
# In seconds. A caption, or a digit that is just changing, is over sooner.
_LONG_UNREAD, _LONG_DOUBT = 8, 4
_MOST_NAMED = 5


@dataclass(frozen=True)
class Distances:
    """`rows` has the distance at one frame of each second, as in `distances.csv`.

    `end` has that of the very last frame.
    """

    odometer: Odometer
    source: Literal["counter", "log"]
    rows: dict[float, float | None]
    end: dict[float, float | None]
    notes: tuple[str, ...] = ()

    @property
    def known(self) -> dict[float, float]:
        """By time, those of both that have a distance."""
        return {time: at for time, at in (self.rows | self.end).items() if at is not None}


def measure_distances(scan: Scan, log: DistanceLog | None, unit: Unit | None) -> Distances:
    """From the log if there is one, and in `unit` if one is asked for."""
    seconds = itertools.groupby(scan.frames, lambda frame: second_of(frame.time))
    # The counter is read only in frames that were decoded.
    times = [min(within, key=lambda frame: not frame.counter).time for _, within in seconds]
    last = [frame.time for frame in scan.frames[-1:]]
    if log:
        odometer = _from_log(scan, log, unit)
        rows, end = ({time: odometer.distance_at(time) for time in some} for some in (times, last))
        return Distances(odometer, "log", rows, end)
    odometer = _from_counter(scan, unit)
    # Only what was read there, and nothing in between.
    rows, end = ({time: odometer.readings.get(time) for time in some} for some in (times, last))
    return Distances(odometer, "counter", rows, end, () if scan.is_stills else _doubts(scan, rows))


def _doubts(scan: Scan, rows: dict[float, float | None]) -> tuple[str, ...]:
    """What to tell the user of the distances that are missing."""
    if scan.counter_doubt:
        return (f"no distances: {scan.counter_doubt}; try --counter-region or --distance-log",)
    read = {frame.time for frame in scan.frames if frame.counter}
    seen = [frame.time for frame in scan.frames if frame.time in rows and not frame.unseen]
    stretches = []
    for is_missing, alike in itertools.groupby(seen, key=lambda time: rows[time] is None):
        times = list(alike)
        if is_missing and (
            len(times) >= _LONG_UNREAD or len(read.intersection(times)) >= _LONG_DOUBT
        ):
            stretches.append(f"{times[0]:.0f} to {times[-1]:.0f} s")
    if not stretches:
        return ()
    named = ", ".join(stretches[:_MOST_NAMED]) + (" and later" if stretches[_MOST_NAMED:] else "")
    return (f"the counter was unreadable, or at odds with the camera's travel, from {named}",)


def _from_log(scan: Scan, log: DistanceLog, unit: Unit | None) -> Odometer:
    if scan.end_time is None:
        raise InputError("a distance log needs a video, since stills have no times")
    if log.readings[0][0] > scan.end_time:
        raise TableError("the distance log starts after the video ends; give times in the video")
    readings = [(time, convert(value, log.unit, unit)) for time, value in log.readings]
    return Odometer(readings, unit or log.unit, _LOG_GAP_SECONDS, progress=scan.progress)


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
    return checked_odometer(readings, unit, scan.progress)
