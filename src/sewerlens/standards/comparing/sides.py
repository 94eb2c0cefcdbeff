"""What one inspection brings to a comparison: its observations, and what it covered."""

from dataclasses import dataclass
from math import inf

from sewerlens.standards.code_list import ABANDONED, FINISH_NODE, NO_VISION, START_NODE
from sewerlens.standards.codes import CODES
from sewerlens.standards.inspections import Entry, Inspection
from sewerlens.standards.spans import Span, spans_of

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Item:
    """An observation, under the code by which it is paired. `hours` is empty if none is given."""

    span: Span
    code: str | None
    hours: frozenset[int]

    @property
    def entry(self) -> Entry:
        """Its first row."""
        return self.span.entry

    @property
    def place(self) -> Interval | None:
        """From and to, in metres on its own counter."""
        start, end = self.span.start, self.span.end
        if start is None:
            return None
        return (start, start) if end is None else (min(start, end), max(start, end))


@dataclass(frozen=True)
class Side:
    """Distances are in metres.

    Attributes:
        finish: Where it reached the far node, if it says so.
        unseen: The parts of the pipe that it says nothing about.
    """

    inspection: Inspection
    items: list[Item]
    start: float
    finish: float | None
    unseen: list[Interval]

    @property
    def reach(self) -> float:
        """How far the camera went."""
        return max(self.inspection.reach or 0, self.inspection.length_seen or 0)

    @classmethod
    def of(cls, inspection: Inspection, as_detected: bool) -> "Side":
        """`as_detected` takes a model's findings as it gave them, with those that were rejected."""
        inspection = inspection.in_metres()
        items, unseen = [], []
        for span in spans_of(inspection.entries):
            entry = span.entry
            is_renamed = as_detected and entry.detected_code is not None
            item = Item(
                span, (entry.detected_code or None) if is_renamed else entry.code, _hours(entry)
            )
            if entry.code == NO_VISION:
                start, end = item.place or (-inf, inf)
                unseen.append((start, inf if span.is_open else end))
            elif _is_in_the_pipe(item) and (as_detected or entry.review != "rejected"):
                items.append(item)
        opening, closing = inspection.last(START_NODE), inspection.last(FINISH_NODE)
        stop = _stop(inspection) if closing is None else None
        if stop is not None:
            unseen.append((stop, inf))
        if not inspection.entries or inspection.withheld:
            unseen.append((-inf, inf))
        start = (opening and opening.distance) or 0.0
        return cls(inspection, items, start, closing.distance if closing else None, unseen)


def _stop(inspection: Inspection) -> float | None:
    """Where a run without a finish node ended. A plain list of defects is of the whole pipe."""
    if abandoned := inspection.last(ABANDONED):
        return abandoned.distance or 0.0
    if inspection.inspected_length:
        return inspection.inspected_length
    return (inspection.reach or 0.0) if inspection.last(START_NODE) else None


def _is_in_the_pipe(item: Item) -> bool:
    if item.code not in CODES:
        return item.entry.is_defect or item.code is None
    return CODES[item.code].kind != "remark" and item.code not in (START_NODE, FINISH_NODE)


def _hours(entry: Entry) -> frozenset[int]:
    first, last = entry.clock_from, entry.clock_to
    if not first:
        return frozenset()
    # From 12 to 12 is the whole ring, but from 3 to 3 is how some programs write a point.
    count = 12 if first == last == 12 else ((last or first) - first) % 12 + 1
    return frozenset((first + step) % 12 for step in range(count))
