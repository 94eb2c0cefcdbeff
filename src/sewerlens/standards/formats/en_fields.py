"""EN 13508-2's lettered fields, which its text format and RibX share."""

from collections.abc import Iterable

from sewerlens.standards.code_list import FINISH_NODE, START_NODE
from sewerlens.standards.formats.values import (
    Fields,
    clock_time_text,
    number_text,
    parse_clock_time,
    parse_digit_time,
    parse_number,
)
from sewerlens.standards.formats.writing import Tally, remark_of, use_code
from sewerlens.standards.inspections import Entry, Inspection, Node, node_facts, pipe_ends
from sewerlens.standards.materials import MATERIAL_CODES, USE_CODES, Vocabulary
from sewerlens.standards.pipes import PipeFacts
from sewerlens.standards.spans import rows_of

FORMATS = ("en13508", "ribx")
Values = dict[str, str | None]

_DIRECTIONS = Vocabulary({"downstream": "A", "upstream": "B"})
_DIRECTION_UNKNOWN = "C"
_TAPE_COUNTER = "B"


def read_inspection(header: Fields, rows: Iterable[Fields], position: str = "") -> Inspection:
    """`position` follows a coordinate field's name in `header`."""
    rows = list(rows)
    digits = [text for row in rows if (text := row.rest.get("N", "")).isdigit()]
    # Older programs write 1:48:08 as 14808. A tape counter would not keep under 60.
    digits_are_times = header.rest.get("ABM") != _TAPE_COUNTER and all(
        parse_digit_time(text) is not None for text in digits
    )
    named = (row.rest["N"].rpartition("|")[0] for row in rows if "N" in row.rest)
    video = header.text("ABS") or next(filter(None, named), None)
    entries = [_read_entry(row, video, digits_are_times) for row in rows]
    direction, route = header.term("AAK", _DIRECTIONS), _read_route(header, entries, position)
    pipe = PipeFacts(
        id=header.text("AAA"),
        direction=direction,
        date=header.date("ABF", "day first"),
        street=header.text("AAJ"),
        inspector=header.text("ABH"),
        length=header.size("ABQ"),
        diameter=header.size("ACB"),
        material=header.term("ACD", MATERIAL_CODES["en"]),
        sewer_use=header.term("ACK", USE_CODES["en"]),
        **(node_facts(route, direction) if route and direction else {}),
    )
    note = header.text("ADE")
    return Inspection(
        pipe,
        entries,
        header.place,
        video=video,
        note=note,
        extra=header.filled(),
        line=header.line,
        route=route,
    )


def _read_route(header: Fields, entries: list[Entry], position: str) -> tuple[Node, Node] | None:
    """Nodes 1 and 2 come in either order, so only the start node tells which way the run went."""

    def node(name: str, place: str) -> Node:
        numbers = [parse_number(word) for word in header.rest.get(place + position, "").split()]
        is_point = len(numbers) in (2, 3) and None not in numbers
        return Node(header.rest.get(name), *(numbers[:2] if is_point else ()))

    first, second = node("AAD", "AAE"), node("AAF", "AAG")
    opening = next((entry.text_1 for entry in entries if entry.code == START_NODE), None)
    start = header.rest.get("AAB") or opening
    if start and start == first.name:
        return first, second
    if start and start == second.name:
        return second, first
    if not (first.name and second.name):
        return (node("AAB", "AAC"), second if second.name else first) if start else None
    return None


def _read_entry(row: Fields, video: str | None, digits_are_times: bool) -> Entry:
    code = row.letters("A")
    if not code:
        raise row.fault("A", "is empty, but must hold the observation's code")
    reference = row.rest.get("N", "")
    name, _, moment = reference.rpartition("|")
    time = parse_clock_time(moment)
    if time is not None and name in ("", video):
        del row.rest["N"]
    elif reference.isdigit() and digits_are_times:
        time = parse_digit_time(reference)
    elif reference and time is None:
        row.rest["video reference"] = row.rest.pop("N")
    return row.entry(
        code=code,
        char_1=row.letters("B"),
        char_2=row.letters("C"),
        **row.quantities(code, "D", "E"),
        note=row.text("F"),
        **row.clock("G", "H"),
        distance=row.number("I"),
        continuous=row.letters("J"),
        at_joint=row.flag("K"),
        photo=row.text("M"),
        time=time,
    )


def header_values(inspection: Inspection, tally: Tally, keep: bool, position: str = "") -> Values:
    """`keep` if the inspection's `extra` has EN's names."""
    pipe = inspection.pipe
    start = inspection.ends[0]
    ends = list(inspection.ends[:: -1 if pipe.direction == "upstream" else 1])
    if not any(node.name for node in ends):
        ends = list(pipe_ends(pipe))
    if keep and inspection.extra.get("AAD", "") == ends[1].name != ends[0].name:
        ends.reverse()
    seen = inspection.inspected_length if inspection.is_whole else None
    values: Values = {
        "AAA": pipe.id,
        "AAB": start.name,
        "AAJ": pipe.street,
        "AAK": _DIRECTIONS.codes.get(pipe.direction or "", _DIRECTION_UNKNOWN),
        "ABF": pipe.date.isoformat() if pipe.date else None,
        "ABH": pipe.inspector,
        "ABQ": number_text(pipe.length or seen),
        "ABS": inspection.video,
        "ACB": number_text(pipe.diameter),
        "ACD": tally.material(pipe, "en"),
        "ACK": use_code(pipe, "en"),
        "ADE": inspection.note,
    }
    for (node, x, y), name, place in zip(ends, ("AAD", "AAF"), ("AAE", "AAG"), strict=True):
        values[name] = node
        if x is not None and y is not None:
            values[place + position] = f"{x!r} {y!r}"
    if not keep:
        tally.omit(inspection.extra)
        return values
    # A direction from the sheet outranks the file's "unknown".
    return values | inspection.extra | ({"AAK": values["AAK"]} if pipe.direction else {})


def row_values(inspection: Inspection, tally: Tally, keep: bool, ribx: bool) -> list[Values]:
    """RibX puts the video's name before a time, and gives hours two digits."""
    nodes = {} if keep else dict(zip((START_NODE, FINISH_NODE), inspection.nodes, strict=True))
    video = f"{inspection.video}|" if ribx and inspection.video else ""
    rows = []
    for entry in rows_of(inspection.entries):
        if not entry.code:
            entry = tally.remark_instead(entry, entry.pacp or entry.label)
        tally.omit_fields(entry, ("pacp_grade",))
        hours = [
            f"{h:02}" if h and ribx else number_text(h) for h in (entry.clock_from, entry.clock_to)
        ]
        values: Values = {
            "A": entry.code,
            "B": entry.char_1,
            "C": entry.char_2,
            "D": entry.text_1 or number_text(entry.quantity_1) or nodes.get(entry.code or ""),
            "E": entry.text_2 or number_text(entry.quantity_2),
            "F": remark_of(entry),
            "G": hours[0],
            "H": hours[1],
            "I": number_text(entry.distance),
            "J": entry.continuous,
            "K": "A" if entry.at_joint else None,
            "M": entry.photo,
            "N": None if entry.time is None else video + clock_time_text(entry.time),
        }
        if keep:
            values |= entry.extra
            values["N"] = values.pop("video reference", values["N"])
        elif entry.extra:
            tally.omit(entry.extra)
        rows.append(values)
    tally.rows += len(rows)
    return rows
