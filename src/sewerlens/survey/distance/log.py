"""Reads a crawler's log of time and distance."""

import re
from pathlib import Path

from sewerlens.core.errors import TableError
from sewerlens.core.tables import Table, parse_unit, read_table
from sewerlens.survey.distance.odometer import METRES_PER_UNIT, Reading
from sewerlens.survey.records import Unit

_UNIT_WORD = r"(?:m|met(?:er|re)s?|ft|feet)"
_COLUMNS = {
    "time": r"(?:video|elapsed)?(?:time(?:stamp|code)?|elapsed|seconds?|secs?|t)"
    r"(?:in)?(?:s|secs?|seconds|ms|h*mmss)?",
    "distance": r"(?:distance|dist|counter|footage|chainage|position)"
    rf"(?:in)?{_UNIT_WORD}?|{_UNIT_WORD}",
    "unit": "units?",
}
_NOTHING = ("", "-", "n/a", "na", "nan", "null", "none", "#n/a")


def read_log(path: Path) -> tuple[list[Reading], Unit | None]:
    """Readings of (seconds into the video, distance) in order of time, and their unit if stated."""
    table = read_table(path, _COLUMNS, required=("time", "distance"))
    per_second = 1000 if re.search(r"(?<![a-z])ms\W*$", table.headings["time"].lower()) else 1
    heading = table.headings["distance"].lower()
    in_heading = re.search(rf"(?<![a-z]){_UNIT_WORD}(?![a-z])", heading)
    unit = parse_unit(in_heading[0]) if in_heading else None
    readings: dict[float, float] = {}
    for line, row in table.rows:
        if row["distance"].lower() in _NOTHING:
            continue
        if not readings and (below_heading := parse_unit(row["distance"].strip("()[]"))):
            unit, per_second = below_heading, 1000 if "ms" in row["time"] else per_second
            continue
        time = _seconds(row["time"], per_second, table, line)
        number, suffix = re.fullmatch(r"(.*?)\s*([a-zA-Z']*\.?)", row["distance"]).groups()  # type: ignore[union-attr]
        stated = suffix.removesuffix(".") or row.get("unit", "")
        if stated and not parse_unit(stated):
            raise table.fault(line, f"'{row['distance']}' is not a distance in m or ft")
        own = parse_unit(stated)
        unit = unit or own
        scale = METRES_PER_UNIT[own] / METRES_PER_UNIT[unit] if own and unit else 1
        readings[time] = _number(number, table, line) * scale
    if not readings:
        raise TableError(f"{path}: the log has no readings")
    return sorted(readings.items()), unit


def _seconds(text: str, per_second: int, table: Table, line: int) -> float:
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)", text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if re.search(r"\d[-/:]\d", text):
        raise table.fault(line, f"'{text}' is not a time in the video; use seconds or h:mm:ss")
    return _number(text.removesuffix("s"), table, line) / per_second


def _number(text: str, table: Table, line: int) -> float:
    plain = re.sub(r"\s", "", text).replace("\u2212", "-")
    if "," in plain and "." in plain:  # The first of the two marks groups thousands.
        plain = plain.replace(min(",.", key=plain.index), "")
    elif table.delimiter == "," and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain):
        raise table.fault(line, f"the comma in '{text}' could mark decimals or thousands")
    plain = plain.replace(",", ".")
    if not re.fullmatch(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?", plain):
        raise table.fault(line, f"'{text}' is not a number")
    return float(plain)
