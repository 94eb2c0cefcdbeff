"""Reads a crawler's log of time and distance."""

import re
from pathlib import Path
from typing import NamedTuple

from sewerlens.core.errors import TableError
from sewerlens.core.numbers import decimal_mark, parse_number
from sewerlens.core.tables import parse_unit, read_table
from sewerlens.core.text import narrowed
from sewerlens.standards.pipes import METRES
from sewerlens.survey.distance.progress import Reading
from sewerlens.survey.records import Unit

_UNIT_WORD = r"(?:m|met(?:er|re)s?|ft|feet)"
_COLUMNS = {
    "time": r"(?:video|elapsed)?(?:time(?:stamp|code)?|elapsed|seconds?|secs?|t)"
    r"(?:in)?(?:s|secs?|seconds|ms|h*mmss)?",
    "distance": r"(?:distance|dist|counter|footage|chainage|position)"
    rf"(?:in)?{_UNIT_WORD}?|{_UNIT_WORD}",
    "unit": "units?",
}
_UNIT_SUFFIX = re.compile(r"[a-zA-Z']+\.?$")
_NOTHING = ("", "-", "n/a", "na", "nan", "null", "none", "#n/a")


class DistanceLog(NamedTuple):
    """Readings of (seconds into the video, distance) in order of time, and their unit if stated."""

    readings: list[Reading]
    unit: Unit | None


def read_log(path: Path, encoding: str | None = None) -> DistanceLog:
    """The log in a CSV file."""
    table = read_table(path, _COLUMNS, required=("time", "distance"), encoding=encoding)
    per_second = 1000 if re.search(r"(?<![a-z])ms\W*$", table.headings["time"].lower()) else 1
    heading = table.headings["distance"].lower()
    in_heading = re.search(rf"(?<![a-z]){_UNIT_WORD}(?![a-z])", heading)
    unit = parse_unit(in_heading[0]) if in_heading else None
    rows = [(line, row) for line, row in table.rows if row["distance"].lower() not in _NOTHING]
    if rows and (below_heading := parse_unit(rows[0][1]["distance"].strip("()[]"))):
        unit, per_second = below_heading, 1000 if "ms" in rows.pop(0)[1]["time"] else per_second

    times = [row["time"].removesuffix("s") for _, row in rows]
    distances = [_UNIT_SUFFIX.sub("", row["distance"]) for _, row in rows]
    time_mark = decimal_mark(times, distances, table.delimiter)
    distance_mark = decimal_mark(distances, times, table.delimiter)
    readings: dict[float, float] = {}
    for (line, row), time, distance in zip(rows, times, distances, strict=True):
        stated = row["distance"][len(distance) :].strip() or row.get("unit", "")
        own = parse_unit(stated)
        if stated and not own:
            raise table.fault(line, f"'{row['distance']}' is not a distance in m or ft")
        unit = unit or own
        scale = METRES[own] / METRES[unit] if own and unit else 1
        try:
            seconds = parse_seconds(time, per_second, time_mark)
            readings[seconds] = parse_number(distance, distance_mark) * scale
        except ValueError as error:
            raise table.fault(line, str(error)) from error
    if not readings:
        raise TableError(f"{path}: the log has no readings")
    return DistanceLog(sorted(readings.items()), unit)


def parse_seconds(text: str, per_second: int = 1, mark: str | None = ".") -> float:
    """A time in the video, as a number or as h:mm:ss; or a `ValueError` with the cause."""
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)", narrowed(text)):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if re.search(r"\d[-/:]\d", text):
        raise ValueError(f"'{text}' is not a time in the video; use seconds or h:mm:ss")
    return parse_number(text, mark) / per_second
