"""Splits a survey into runs. A run is one trip along one pipe, with the way back."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from sewerlens.survey.distance.odometer import Odometer, convert
from sewerlens.survey.distance.progress import Reading
from sewerlens.survey.distance.sources import Distances
from sewerlens.survey.records import Coverage, Run, Stretch
from sewerlens.survey.scan.coverage import with_distances
from sewerlens.survey.scan.stored import Scan

_NEAR_START_METRES = 1.0
_SHORTEST_RUN_METRES = 1.0
# Operators set the counter again as the camera enters the pipe, a metre or two after they began.
_SHORTEST_RUN_BEFORE_RESET_METRES = 3.0


class Span(NamedTuple):
    """A run's frames are those from `start` up to, but without, `end`."""

    start: float
    end: float

    def holds(self, time: float) -> bool:
        """Whether a frame at that time belongs to the run."""
        return self.start <= time < self.end


def split_runs(
    scan: Scan, coverage: Coverage, odometer: Odometer, starts: Sequence[float] = ()
) -> list[Span]:
    """The runs in order. `starts` are the user's own times for them, and overrule the counter."""
    if scan.is_stills:
        return [Span(0, math.inf)]
    changes = (
        [(start, start) for start in sorted(starts)[1:]]
        if starts
        else _changes_of_pipe(coverage.not_inspected, odometer)
    )
    edges = [0.0, *itertools.chain.from_iterable(changes), math.inf]
    return [Span(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]


def describe_run(
    number: int, span: Span, scan: Scan, coverage: Coverage, distances: Distances
) -> Run:
    """The run's own share of the survey's coverage."""
    odometer = distances.odometer.between(*span)
    known = [at for time, at in distances.known.items() if span.holds(time)]
    damaged = {gap.start_time for gap in scan.unread}

    def is_within(stretch: Stretch) -> bool:
        start, end = stretch.start_time or 0, stretch.end_time or 0
        # A title card between two runs belongs to neither, but lost footage may hold both pipes.
        if stretch.start_time in damaged:
            return start <= span.end and span.start <= end
        return start < span.end and span.start < end

    return Run(
        number=number,
        start_time=None if scan.is_stills else round(span.start, 3),
        end_time=None if scan.is_stills else round(min(span.end, coverage.duration or 0), 3),
        frames_inspected=sum(span.holds(frame.time) for frame in scan.inspected),
        min_distance=min(known, default=None),
        max_distance=max(known, default=None),
        counter_jumps=tuple(round(time, 3) for time in odometer.jumps),
        not_inspected=coverage.not_inspected
        if scan.is_stills
        else tuple(
            with_distances(gap, odometer) for gap in coverage.not_inspected if is_within(gap)
        ),
    )


def _changes_of_pipe(breaks: Sequence[Stretch], odometer: Odometer) -> list[tuple[float, float]]:
    """When each run ends and the next begins.

    A pipe begins where the counter is back at its start, after a break in the picture or by a
    reset, and the camera then sets off again.
    """
    readings = [
        (time, convert(value, odometer.unit, "m")) for time, value in odometer.readings.items()
    ]
    jumps, break_starts = set(odometer.jumps), [gap.start_time or 0 for gap in breaks]
    changes: list[tuple[float, float]] = []
    origin = farthest = readings[0][1] if readings else 0.0
    for index, ((before, last), (time, value)) in enumerate(itertools.pairwise(readings), start=1):
        farthest = max(farthest, last, key=lambda at: abs(at - origin))
        between = breaks[bisect.bisect_left(break_starts, before) :][
            : bisect.bisect_left(break_starts, time) - bisect.bisect_left(break_starts, before)
        ]
        shortest = _SHORTEST_RUN_METRES if between else _SHORTEST_RUN_BEFORE_RESET_METRES
        if (
            (between or time in jumps)
            and min(abs(value), abs(value - origin)) <= _NEAR_START_METRES
            and min(abs(farthest - origin), abs(farthest - value)) >= shortest
            and _sets_off(readings[index:], jumps)
        ):
            changes.append(
                (between[0].start_time or 0, min(between[-1].end_time or time, time))
                if between
                else (time, time)
            )
            origin = farthest = value
    return changes


def _sets_off(readings: Sequence[Reading], jumps: set[float]) -> bool:
    """A counter that goes below zero was reset at the far end, and this is the way back."""
    (_, start), *rest = readings
    onwards = itertools.takewhile(lambda reading: reading[0] not in jumps, rest)
    return any(value >= 0 and abs(value - start) >= _SHORTEST_RUN_METRES for _, value in onwards)
