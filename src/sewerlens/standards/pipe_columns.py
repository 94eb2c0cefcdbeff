"""A table's columns of pipe facts, in the units and spellings that people use."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from sewerlens.core.numbers import decimal_mark, parse_number
from sewerlens.core.tables import Table, Unit
from sewerlens.core.text import narrowed
from sewerlens.standards.pipes import (
    DateOrder,
    PipeFacts,
    date_fields,
    parse_direction,
    possible_dates,
    serial_dates,
)

_UP, _DOWN = "(?:upstream|us)", "(?:downstream|ds)"
_MANHOLE = r"(?:(?:manhole|mh|node)(?:id|no|number)?)?"
_UNIT_WORD = r"mm|cm|m|met(?:er|re)s?|ft|feet|in|inch(?:es)?"
_IN_UNIT = rf"(?:in)?(?:{_UNIT_WORD})?"

FILE_COLUMN = r"(?:video)?file(?:name)?|video(?:name)?|source"
KEYS = ("id", "upstream_manhole", "downstream_manhole")
PIPE_COLUMNS = {
    "id": r"pipe(?:id|ref|reference|no|number)?|asset(?:id)?|pipesegmentreference",
    "upstream_manhole": _UP + _MANHOLE,
    "downstream_manhole": _DOWN + _MANHOLE,
    "direction": r"(?:survey)?direction",
    "date": r"(?:survey|inspection)?date",
    "diameter": rf"(?:(?:pipe)?(?:diameter|dia)|dn|pipesize){_IN_UNIT}",
    "length": rf"(?:pipe)?length{_IN_UNIT}",
    "material": r"(?:pipe)?material",
    "sewer_use": r"(?:sewer|pipe)?use",
    "street": r"street(?:name)?|road",
    "inspector": r"inspector|inspectedby|surveyedby",
    "upstream_x": rf"{_UP}{_MANHOLE}(?:x|easting)",
    "upstream_y": rf"{_UP}{_MANHOLE}(?:y|northing)",
    "downstream_x": rf"{_DOWN}{_MANHOLE}(?:x|easting)",
    "downstream_y": rf"{_DOWN}{_MANHOLE}(?:y|northing)",
}

_NUMERIC = ("diameter", "length", "upstream_x", "upstream_y", "downstream_x", "downstream_y")
_MEASURE = re.compile(rf"""(?:dn|ø)?\s*(.*?)\s*({_UNIT_WORD}|['"])?\.?""")
_METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0, "me": 1.0, "ft": 0.3048, "fe": 0.3048, "'": 0.3048}
_METRES |= {"in": 0.0254, '"': 0.0254}
# No sewer that a camera goes through is narrower, so a smaller bare figure is in another unit.
_NARROWEST_MILLIMETRES = 50
_USES = {
    **dict.fromkeys(("foul", "sanitary", "wastewater"), "foul"),
    **dict.fromkeys(("storm", "stormwater", "surface water"), "storm"),
    "combined": "combined",
}
_WORDS: dict[str, Callable[[str], str | None]] = {
    "direction": parse_direction,
    "sewer_use": lambda text: _USES.get(narrowed(text).lower()),
}


class PipeColumns:
    """Reads each row's facts. A size or date that is in doubt is left unknown, and named."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._doubts: dict[str, list[str]] = defaultdict(list)

    def facts(self, line: int, cells: dict[str, str], unit: Unit | None) -> PipeFacts:
        """With the fields that the sheet has columns for. `unit` is that of the row's distances."""
        fields: dict[str, object] = {}
        for name in PIPE_COLUMNS.keys() & cells.keys():
            text = cells[name]
            if name == "date":
                fields |= date_fields(self._serials.get(text, text), self._date_order)
                if fields.get("date_text"):
                    self.doubt(line, name, f"'{text}' is kept as text; write it as YYYY-MM-DD")
            elif name in _NUMERIC:
                try:
                    fields[name] = self._number(name, text, unit) if text else None
                except ValueError as error:
                    self.doubt(line, name, f"{error}, so it is left out")
            else:
                fields[name] = _WORDS.get(name, str)(text) or text or None
        return PipeFacts.model_validate(fields)

    def doubts(self) -> list[str]:
        """A line for each column that had any."""
        return [
            first + (f" ({len(more)} more like it)" if more else "")
            for _, (first, *more) in sorted(self._doubts.items())
        ]

    def doubt(self, line: int, name: str, cause: str) -> None:
        """Note a cell that could not be read."""
        heading = self._table.headings[name].strip()
        self._doubts[name].append(str(self._table.fault(line, f"{heading}: {cause}")))

    def _number(self, name: str, text: str, unit: Unit | None) -> float:
        if name not in ("diameter", "length"):
            return parse_number(text, self._marks[name])
        figure, own = _split(text)
        value = parse_number(figure, self._marks[name])
        heading = re.findall(
            rf"(?<![a-z])(?:{_UNIT_WORD})(?![a-z])", self._table.headings[name].lower()
        )
        stated = own or next(reversed(heading), None)
        if value <= 0:
            raise ValueError(f"'{text}' is no size")
        if name == "length":
            return round(value * _METRES[(stated or unit or "m")[:2]], 3)
        if not stated and value < _NARROWEST_MILLIMETRES and unit != "ft":
            raise ValueError(f"'{text}' needs its unit, such as in or m")
        is_inches = unit == "ft" and not text.lower().startswith("dn")
        return round(1000 * value * _METRES[(stated or ("in" if is_inches else "mm"))[:2]], 1)

    @cached_property
    def _marks(self) -> dict[str, str | None]:
        columns = {
            name: [_split(cells[name])[0] for _, cells in self._table.rows]
            for name in _NUMERIC
            if name in self._table.headings
        }
        every = [figure for figures in columns.values() for figure in figures]
        return {
            name: decimal_mark(own, every, self._table.delimiter) for name, own in columns.items()
        }

    @cached_property
    def _serials(self) -> dict[str, str]:
        dates = serial_dates({cells["date"] for _, cells in self._table.rows})
        return {text: date.isoformat() for text, date in dates.items()}

    @cached_property
    def _date_order(self) -> DateOrder | None:
        """The order that the column proves, by a day over 12."""
        texts = {cells["date"] for _, cells in self._table.rows}
        proven = {next(iter(dates)) for dates in map(possible_dates, texts) if len(dates) == 1}
        return proven.pop() if len(proven) == 1 else None


def _split(text: str) -> tuple[str, str | None]:
    """A cell's figure, and its unit if it has one."""
    found = _MEASURE.fullmatch(narrowed(text).lower())
    return (found[1], found[2]) if found else (text, None)
