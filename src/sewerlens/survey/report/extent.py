"""How much of a run's pipe was inspected, and why not the rest."""

import bisect
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sewerlens.standards.pipes import METRES
from sewerlens.survey.records import Run, Survey
from sewerlens.survey.report.wording import without_folders

# A pipe's length is given between its manholes' centres, and the camera stops short of both.
_UNREACHED_METRES, _UNREACHED_SHARE = 2.0, 0.05

Span = tuple[float, float]


class CounterSpan(NamedTuple):
    """The distances that the counter showed from `start_time` until its next reset or jump."""

    start_time: float
    low: float
    high: float


def counter_spans(survey: Survey, run: Run) -> list[CounterSpan]:
    """In the order of the footage; none if the run has no distances."""
    if run.min_distance is None or run.max_distance is None:
        return []
    starts = [run.start_time or 0, *run.counter_jumps]
    readings = defaultdict(list)
    for picture in survey.pictures.values() if run.counter_jumps else ():
        time, distance = picture.time or 0, picture.distance
        if distance is not None and starts[0] <= time < (run.end_time or 0):
            readings[starts[bisect.bisect_right(starts, time) - 1]].append(distance)
    if not readings:
        return [CounterSpan(starts[0], run.min_distance, run.max_distance)]
    # The pictures are only some of the frames, so they may miss the run's very ends.
    min(readings.values(), key=min).append(run.min_distance)
    max(readings.values(), key=max).append(run.max_distance)
    return [CounterSpan(start, min(shown), max(shown)) for start, shown in sorted(readings.items())]


def pipe_length(survey: Survey, run: Run) -> float | None:
    """The pipe's own length, in the survey's unit."""
    unit = survey.coverage.unit
    return run.pipe.length / METRES[unit] if unit and run.pipe.length else None


def inspected_length(survey: Survey, run: Run) -> float | None:
    """Pipe that was passed twice counts once. Stills show places, and no length."""
    passed = [(span.low, span.high) for span in counter_spans(survey, run)]
    if not passed or run.start_time is None:
        return None
    missed = [
        (min(ends), max(ends))
        for gap in run.not_inspected
        if gap.start_distance is not None and gap.end_distance is not None
        for ends in [(gap.start_distance, gap.end_distance)]
    ]
    return round(_length([*passed, *missed]) - _length(missed), 2)


def unreached_length(survey: Survey, run: Run) -> float | None:
    """By how much the camera's travel falls short of the pipe's length, if it clearly does."""
    length, spans, unit = pipe_length(survey, run), counter_spans(survey, run), survey.coverage.unit
    if not (length and spans and unit) or run.start_time is None:
        return None
    short = length - _length((span.low, span.high) for span in spans)
    allowed = max(_UNREACHED_METRES / METRES[unit], _UNREACHED_SHARE * length)
    return short if short > allowed else None


def shortfalls(survey: Survey, run: Run) -> list[str]:
    """Each reason why the pipe was not wholly inspected."""
    reasons = list(dict.fromkeys(gap.reason for gap in run.not_inspected))
    # A file can be cut short without a trace of how long it was.
    if not reasons and survey.coverage.fault and run == survey.runs[-1]:
        reasons.append(without_folders(survey.coverage.fault, survey.source))
    if short := unreached_length(survey, run):
        reasons.append(f"the run is {short:.1f} {survey.coverage.unit} shorter than the pipe")
    return reasons


def inspected_share(run: Run) -> float:
    """Of the run's footage: by time, or by count for stills."""
    if not run.frames_inspected:
        return 0
    if run.start_time is None or run.end_time is None:
        return run.frames_inspected / (run.frames_inspected + len(run.not_inspected))
    missed = _length((gap.start_time or 0, gap.end_time or 0) for gap in run.not_inspected)
    return max(0, 1 - missed / max(run.end_time - run.start_time, 1e-3))


def _length(spans: Iterable[Span]) -> float:
    total, reached = 0.0, float("-inf")
    for low, high in sorted(spans):
        total += max(0, high - max(low, reached))
        reached = max(reached, high)
    return total
