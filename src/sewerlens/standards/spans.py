"""Joins the rows of continuous observations, and splits them into rows again."""

from collections import defaultdict
from dataclasses import dataclass

from sewerlens.standards.code_list import ABANDONED, FINISH_NODE, START_NODE
from sewerlens.standards.inspections import Entry

# ISYBAU's limit. Numbers may come again, since rows are paired by code and number.
MAX_STRETCH_NUMBER = 99


@dataclass(slots=True)
class Span:
    """One observation with all of its rows. `end` equals `start` for a point."""

    rows: list[Entry]
    start: float | None
    end: float | None
    is_open: bool = False

    @property
    def entry(self) -> Entry:
        """The row that opens it."""
        return self.rows[0]

    @property
    def length(self) -> float:
        """0 for a point."""
        return 0.0 if self.start is None or self.end is None else abs(self.end - self.start)


def spans_of(entries: list[Entry]) -> list[Span]:
    """A row whose mark has no partner stands alone, and `is_open`."""
    spans: list[Span] = []
    opened: dict[tuple[str | None, str], list[Span]] = defaultdict(list)
    for entry in entries:
        end = entry.distance if entry.end_distance is None else entry.end_distance
        mark = entry.continuous or ""
        key = (entry.code or entry.pacp, mark[1:].lstrip("0"))
        if mark[:1] in ("B", "C") and (rivals := opened[key]):
            # Real files give one number to two stretches that overlap.
            span = max(rivals, key=lambda rival: _likeness(rival.rows[-1], entry))
            span.rows.append(entry)
            span.end = end
            if mark[0] == "B":
                span.is_open = False
                opened[key] = [rival for rival in rivals if rival is not span]
            continue
        spans.append(Span([entry], entry.distance, end, is_open=bool(mark)))
        if mark[:1] == "A":
            opened[key].append(spans[-1])
    return spans


def _likeness(first: Entry, second: Entry) -> tuple[bool, bool]:
    return first.char_1 == second.char_1, first.clock_from == second.clock_from


def rows_of(entries: list[Entry]) -> list[Entry]:
    """The entries, with an opening and a closing row for each that has an `end_distance`."""
    rows: list[Entry] = []
    marks = {entry.continuous for entry in entries}
    free = [n for n in range(1, MAX_STRETCH_NUMBER + 1) if f"A{n}" not in marks] or [1]
    count = 0
    for entry in entries:
        if entry.continuous or entry.end_distance in (None, entry.distance):
            rows.append(entry)
            continue
        number, count = free[count % len(free)], count + 1
        opening = {"continuous": f"A{number}", "end_distance": None, "end_time": None}
        closing = {"continuous": f"B{number}", "distance": entry.end_distance, "photo": None}
        rows.append(entry.model_copy(update=opening))
        rows.append(entry.model_copy(update=opening | closing | {"time": entry.end_time}))
    return sorted(rows, key=along_pipe) if count else rows


def along_pipe(entry: Entry) -> tuple[int, float]:
    """A key that sorts by distance, between the rows that open and close the run."""
    part = {START_NODE: -1, FINISH_NODE: 1, ABANDONED: 1}.get(entry.code or "", 0)
    return part, entry.distance or 0.0
