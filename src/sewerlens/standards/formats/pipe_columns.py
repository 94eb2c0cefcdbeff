"""A pipe's facts as the columns of a table."""

import re
from typing import Any

from sewerlens.core.tables import Unit, parse_unit
from sewerlens.standards.formats.csv_files import RowFields, plain_number
from sewerlens.standards.formats.writing import COORDINATES
from sewerlens.standards.pipes import METRES, MILLIMETRES_PER_INCH, PipeFacts, parse_direction

UNIT_WORD = r"(?:m|met(?:er|re)s?|ft|feet)"
_MANHOLE = r"(?:manhole|mh|node)(?:id|no|number)?"
PIPE_COLUMNS = {
    "pipe_id": r"pipe(?:id|ref|reference|no|number)?|asset(?:id)?|pipesegmentreference",
    "upstream_manhole": rf"(?:upstream|us)(?:{_MANHOLE})?",
    "downstream_manhole": rf"(?:downstream|ds)(?:{_MANHOLE})?",
    "direction": r"(?:survey)?direction",
    "date": r"(?:survey|inspection)?date",
    "diameter": r"(?:pipe)?(?:diameter|dn)(?:mm|in|inch|inches)?",
    "length": rf"(?:pipe)?length{UNIT_WORD}?",
    "material": r"(?:pipe)?material",
    "sewer_use": r"(?:sewer|pipe)?use",
    "street": r"street(?:name)?",
    "inspector": r"inspector|operator|surveyedby",
    **{name: name.replace("_", "") for name in COORDINATES},
    "unit": r"units?",
}
VIDEO_COLUMN = r"video(?:file)?(?:name)?|source|file(?:name)?"
PIPE_KEYS = ("pipe_id", "upstream_manhole", "downstream_manhole")
PIPE_NUMBERS = ("diameter", "length", *COORDINATES)
_USES = {
    **dict.fromkeys(("foul", "sanitary"), "foul"),
    **dict.fromkeys(("storm", "stormwater", "surface water"), "storm"),
    "combined": "combined",
}


def unit_in_heading(row: RowFields, name: str) -> Unit | None:
    """As in `Distance (ft)`."""
    heading = row.table.headings.get(name, "").lower()
    found = re.search(rf"(?<![a-z]){UNIT_WORD}(?![a-z])", heading)
    return parse_unit(found[0]) if found else None


def read_pipe(row: RowFields, unit: Unit | None) -> PipeFacts:
    """`unit` is that of `length`, unless its heading has one."""
    in_inches = re.search(r"(?<![a-z])in", row.table.headings.get("diameter", "").lower())
    diameter, length = row.size("diameter"), row.size("length")
    plain: dict[str, Any] = {
        **{name: row.text(name) for name in (*PIPE_KEYS[1:], "material", "street", "inspector")},
        **{name: row.number(name) for name in COORDINATES},
    }
    return PipeFacts(
        id=row.text("pipe_id"),
        direction=row.parsed("direction", parse_direction, "upstream or downstream"),
        date=row.date("date"),
        diameter=diameter and diameter * (MILLIMETRES_PER_INCH if in_inches else 1),
        length=length and length * METRES[unit_in_heading(row, "length") or unit or "m"],
        sewer_use=row.parsed(
            "sewer_use", lambda t: _USES.get(t.lower()), "foul, storm or combined"
        ),
        **plain,
    )


def pipe_cells(pipe: PipeFacts, unit: Unit | None) -> dict[str, Any]:
    """What `read_pipe` reads."""
    cells: dict[str, Any] = pipe.model_dump()
    cells |= {"pipe_id": pipe.id, "date": pipe.date_shown, "unit": unit}
    cells["length"] = pipe.length and round(pipe.length / METRES[unit or "m"], 3)
    return {
        name: plain_number(cells[name]) if isinstance(cells[name], float) else cells[name]
        for name in PIPE_COLUMNS
    }
