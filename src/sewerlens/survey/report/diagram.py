"""Lays a run out along a line. Places are shares of the line's width, from 0 to 1."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Literal

from sewerlens.standards.fields import Coding
from sewerlens.survey.records import Observation, Run, Stretch, Survey
from sewerlens.survey.report.extent import (
    CounterSpan,
    counter_spans,
    pipe_length,
    unreached_length,
)
from sewerlens.survey.report.wording import time_of, time_text

# A defect lies a little beyond the last reading that showed it.
SLACK = 1.0

_TICKS = 10
_BREAK_SHARE, _LEAST_SHARE = 0.015, 0.07


@dataclass(frozen=True)
class Section:
    """The part of the line between two resets of the counter. `ticks` are (place, text)."""

    start_time: float
    low: float
    high: float
    left: float
    width: float
    ticks: tuple[tuple[float, str], ...]


@dataclass(frozen=True)
class Diagram:
    """`gaps` are the (start, end, reason) of what was not inspected."""

    by: Literal["distance", "time"]
    sections: tuple[Section, ...]
    gaps: tuple[tuple[float, float, str], ...] = ()

    def place(self, value: float, time: float | None) -> float:
        """After a reset a distance occurs twice, and `time` tells which is meant."""

        def miss(section: Section) -> float:
            return max(0, section.low - value, value - section.high)

        begun = [part for part in self.sections if time is None or part.start_time <= time]
        own = begun[-1] if begun else self.sections[0]
        section = own if miss(own) <= SLACK else min((own, *self.sections), key=miss)
        share = (value - section.low) / (section.high - section.low)
        return section.left + section.width * min(1, max(0, share))

    def span(self, observation: Observation, survey: Survey) -> tuple[float, float] | None:
        """Where its mark starts and ends, or None if it has no place."""
        return self.span_of(observation, time_of(observation, survey))

    def span_of(self, coding: Coding, time: float | None) -> tuple[float, float] | None:
        """The same for anything that is coded, and shown at that time."""
        by_distance = (coding.distance, coding.end_distance)
        start, end = by_distance if self.by == "distance" else (time, None)
        if start is None:
            return None
        first, last = sorted(self.place(at, time) for at in (start, start if end is None else end))
        return first, last


def diagram_of(survey: Survey, run: Run) -> Diagram | None:
    """By distance if the camera is known to have moved, else by time. Stills may lack both."""
    spans, start, end = counter_spans(survey, run), run.start_time or 0, run.end_time
    if spans and (end is None or run.min_distance != run.max_distance):
        length = pipe_length(survey, run) if unreached_length(survey, run) else None
        unreached = length and length > spans[-1].high and (spans[-1].high, length)
        if unreached:
            spans[-1] = spans[-1]._replace(high=unreached[1])
        diagram = Diagram("distance", _sections(spans, "distance"))
        gaps = [_gap(diagram, stretch) for stretch in run.not_inspected if not stretch.image]
        if unreached:
            gaps.append((diagram.place(unreached[0], None), 1, "the camera did not get this far"))
    elif end:
        diagram = Diagram("time", _sections([CounterSpan(start, start, end)], "time"))
        gaps = [_gap(diagram, stretch) for stretch in run.not_inspected]
    else:
        return None
    return replace(diagram, gaps=tuple(gaps))


def _gap(diagram: Diagram, stretch: Stretch) -> tuple[float, float, str]:
    times = (stretch.start_time, stretch.end_time)
    ends = (stretch.start_distance, stretch.end_distance) if diagram.by == "distance" else times
    start, end = sorted(
        edge if value is None else diagram.place(value, time)
        for edge, value, time in zip((0, 1), ends, times, strict=True)
    )
    return start, end, stretch.reason


def _sections(spans: list[CounterSpan], by: str) -> tuple[Section, ...]:
    """One scale for all, so that a section too short to be seen is drawn as a longer one."""
    total = max(sum(span.high - span.low for span in spans), 1)
    lengths = [max(span.high - span.low, _LEAST_SHARE * total) for span in spans]
    between = min(_BREAK_SHARE, 0.3 / len(spans))
    scale = (1 - between * (len(spans) - 1)) / sum(lengths)
    step = _round_step(sum(lengths) / _TICKS, by)
    lefts = itertools.accumulate((length * scale + between for length in lengths), initial=0.0)
    sections = []
    for span, length, left in zip(spans, lengths, lefts, strict=False):
        low = span.low - (length - (span.high - span.low)) / 2
        steps = range(math.ceil(low / step), math.floor((low + length) / step) + 1)
        values = [count * step for count in steps] or [round(span.low, 1)]
        texts = [time_text(value) if by == "time" else f"{value:g}" for value in values]
        places = [left + (value - low) * scale for value in values]
        ticks = tuple(zip(places, texts, strict=True))
        sections.append(Section(span.start_time, low, low + length, left, length * scale, ticks))
    return tuple(sections)


def _round_step(rough: float, by: str) -> float:
    base, factors = (60, (1, 2, 5, 10, 15, 30, 60)) if by == "time" else (10, (1, 2, 5, 10))
    power = base ** math.floor(math.log(max(rough, 1 if by == "time" else 0), base))
    return next((power * factor for factor in factors if power * factor >= rough), power * base)
