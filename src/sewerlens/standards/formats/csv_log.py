"""A plain table with a row for each observation, as an operator might keep."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sewerlens.core.errors import ExchangeError, TableError
from sewerlens.core.spreadsheet import write_csv
from sewerlens.core.tables import Table, Unit, parse_unit, scan_table
from sewerlens.core.text import narrowed
from sewerlens.standards.code_list import FINISH_NODE, START_NODE
from sewerlens.standards.codes import CODES, code_described, implied_char_1
from sewerlens.standards.formats.csv_files import RowFields, csv_rows, plain_number
from sewerlens.standards.formats.values import parse_clock_time
from sewerlens.standards.formats.writing import Tally
from sewerlens.standards.inspections import Inspection, Log, Review
from sewerlens.standards.pacp_codes import meaning_of_pacp
from sewerlens.standards.pipe_columns import FILE_COLUMN, KEYS, PIPE_COLUMNS, PipeColumns
from sewerlens.standards.pipes import METRES, PipeFacts, parse_direction

_UNIT_WORD = r"(?:m|met(?:er|re)s?|ft|feet)"
_RUN_COLUMNS = {
    "unit": r"units?",
    "video": FILE_COLUMN,
    "inspection": r"inspection(?:id|no|number)?|run",
    "inspected_length": r"inspectedlength",
    "inspection_note": r"inspectionnote",
}
_ENTRY_COLUMNS = {
    "distance": rf"(?:start)?(?:distance|dist|station|chainage)(?:in)?{_UNIT_WORD}?",
    "end_distance": rf"end(?:distance|dist|station|chainage)(?:in)?{_UNIT_WORD}?",
    "code": r"(?:defect|main|en)?code",
    "char_1": r"char(?:acteri[sz]ation)?1",
    "char_2": r"char(?:acteri[sz]ation)?2",
    "quantity_1": r"quant(?:ity|ification)?1?",
    "quantity_2": r"quant(?:ity|ification)?2",
    "text_1": r"text1",
    "text_2": r"text2",
    "clock_from": r"clock(?:at)?(?:from)?",
    "clock_to": r"clockto",
    "at_joint": r"(?:at)?joint",
    "continuous": r"continuous",
    "label": r"label|defect|observation",
    "pacp": r"pacp(?:code)?",
    "pacp_grade": r"(?:pacp)?grade",
    "time": r"(?:video)?time",
    "end_time": r"endtime",
    "photo": r"photo|snapshot",
    "review": r"review",
    "note": r"notes?",
}
# Read, but written as `label`, `note` and `photo`.
_OTHER_COLUMNS = {
    "description": "description",
    "remark": "remarks?",
    "comment": "comments?",
    "image": "image(?:file|name)?",
}
_PER_RUN = (*PIPE_COLUMNS, *_RUN_COLUMNS)
# A change in any of these starts another inspection.
_IDENTITY = (*KEYS, "direction", "date", "video", "inspection")
_NUMBERS = ("distance", "end_distance", "quantity_1", "quantity_2", "time")
# A row says where it is by any of these.
_PLACES = ("distance", "time", "photo", "image")
_REVIEWS: dict[str, Review] = {
    **dict.fromkeys(("unreviewed", "not reviewed", "conflict"), "unreviewed"),
    **dict.fromkeys(("accepted", "edited"), "accepted"),
    "added": "added",
    "rejected": "rejected",
}
_HEADINGS = {"id": "pipe_id", "diameter": "diameter_mm"}
_JOINED_CODE = re.compile(r"(B[A-D][A-Z])[ .-]*([A-Z])(?:[ .-]*([A-Z]))?")
_UNIT_SUFFIX = re.compile(rf"(?<=[0-9]) ?({_UNIT_WORD}|')$", re.IGNORECASE)


def is_log(path: Path, encoding: str | None) -> bool:
    """Whether the table lists observations, and not only pipes."""
    return _has_column(path, "distance", encoding)


def _has_column(path: Path, name: str, encoding: str | None) -> bool:
    try:
        scan_table(path, {name: (_ENTRY_COLUMNS | _OTHER_COLUMNS)[name]}, (name,), encoding)
    except TableError:
        return False
    return True


def read(path: Path, encoding: str | None = None) -> Log:
    """A row that leaves the pipe's columns empty belongs to the pipe above it."""
    log = Log("csv")
    columns = PIPE_COLUMNS | _RUN_COLUMNS | _ENTRY_COLUMNS | _OTHER_COLUMNS
    place = next((name for name in _PLACES if _has_column(path, name, encoding)), _PLACES[0])
    table, rows = csv_rows(path, columns, (place,), encoding, KEYS, _NUMBERS)
    if table.headings.keys().isdisjoint(("code", "pacp", "label", "description")):
        raise TableError(f"{path}: a log needs a column 'code', 'pacp' or 'label'")
    heading = table.headings.get("distance", "").lower()
    in_heading = re.search(rf"(?<![a-z]){_UNIT_WORD}(?![a-z])", heading)
    table_unit = parse_unit(in_heading[0]) if in_heading else None
    runs: dict[tuple[str, ...], Inspection] = {}
    failed: set[tuple[str, ...]] = set()
    key, pipe_id = ("",) * len(_IDENTITY), None
    for row in rows:
        if below_heading := parse_unit(row.rest.get("distance", "").strip("()[]")):
            table_unit = below_heading
            continue
        own = _identity(row)
        if any(new and new != old for new, old in zip(own, key, strict=True)):
            key, pipe_id = own, row.rest.get("id")
        if key in failed:
            continue
        try:
            row.check()
            if key not in runs:
                runs[key] = _start_run(row, table)
            _add_entry(runs[key], row, _take_unit(row) or table_unit)
        except ExchangeError as error:
            log.refuse(error, pipe_id)
            failed.add(key)
    _add_facts(list(runs.values()), table, log)
    log.inspections = [inspection for key, inspection in runs.items() if key not in failed]
    return log


def _identity(row: RowFields) -> tuple[str, ...]:
    cells = {name: row.rest.get(name, "") for name in _IDENTITY}
    cells["direction"] = parse_direction(cells["direction"]) or cells["direction"]
    return tuple(text.casefold() for text in cells.values())


def _take_unit(row: RowFields) -> Unit | None:
    unit = row.parsed("unit", parse_unit, "m or ft")
    for name in ("distance", "end_distance"):
        if found := _UNIT_SUFFIX.search(row.rest.get(name, "")):
            row.rest[name], unit = row.rest[name][: found.start()], parse_unit(found[1])
    return unit


def _start_run(row: RowFields, table: Table) -> Inspection:
    """Its facts wait in `table.rows`: a whole column tells how dates and numbers are meant."""
    length = row.number("inspected_length")
    table.rows.append((row.line, {name: row.rest.get(name, "") for name in table.headings}))
    video, note = row.text("video"), row.text("inspection_note")
    return Inspection(PipeFacts(), [], row.place, None, video, length, note, line=row.line)


def _add_facts(inspections: list[Inspection], table: Table, log: Log) -> None:
    pipes = PipeColumns(table)
    if any(inspection.unit is None and inspection.reach is not None for inspection in inspections):
        log.notes.append(f"{table.path}: no unit is given, so distances are taken as metres")
    for inspection, (line, cells) in zip(inspections, table.rows, strict=True):
        inspection.unit = inspection.unit or "m"
        typed = pipes.facts(line, cells, inspection.unit)
        inspection.pipe = typed.with_known_direction()
        if typed.direction != inspection.pipe.direction:
            cause = f"'{typed.direction}' is neither upstream nor downstream, so it is left out"
            pipes.doubt(line, "direction", cause)
    log.notes += pipes.doubts()


def _add_entry(inspection: Inspection, row: RowFields, unit: Unit | None) -> None:
    if unit and (inspection.unit or unit) != unit:
        raise row.fault("unit", f"is {unit}, but the pipe's earlier rows are in {inspection.unit}")
    inspection.unit = inspection.unit or unit
    for name in _PER_RUN:
        row.rest.pop(name, None)
    if row.rest.keys().isdisjoint(_ENTRY_COLUMNS | _OTHER_COLUMNS):
        return  # It only names a pipe.
    is_coded = "code" in row.rest
    coding = _read_coding(row)
    distances = {name: row.number(name) for name in ("distance", "end_distance")}
    if coding["code"] == FINISH_NODE and not is_coded and distances["distance"] == 0:
        coding["code"] = START_NODE  # A manhole has one name and one PACP code at either end.
    review = row.parsed("review", lambda text: _REVIEWS.get(text.lower()), "a reviewer's verdict")
    # In a report's own table, a score with no verdict is a model's finding.
    review = review or (
        "unreviewed" if "score" in row.rest and "review" in row.table.headings else None
    )
    entry = row.entry(
        **coding,
        **row.clock("clock_from", "clock_to"),
        **distances,
        **{name: row.number(name) for name in ("quantity_1", "quantity_2")},
        **{name: row.text(name) for name in ("text_1", "text_2")},
        photo=row.text("photo") or row.text("image"),
        note="; ".join(filter(None, map(row.text, ("note", "remark", "comment")))) or None,
        **{name: _read_time(row, name) for name in ("time", "end_time")},
        at_joint=row.flag("at_joint"),
        continuous=row.letters("continuous"),
        pacp_grade=row.whole("pacp_grade", 5, "a grade from 1 to 5"),
        review=review,
    )
    inspection.entries.append(entry)


def _read_coding(row: RowFields) -> dict[str, str | None]:
    code, char_1, char_2, pacp = map(row.letters, ("code", "char_1", "char_2", "pacp"))
    label = row.text("label") or row.text("description")
    if not (code or pacp or label):
        raise row.fault("code", "is empty")
    if code and not char_1 and (joined := _JOINED_CODE.fullmatch(code)) and joined[1] in CODES:
        code, char_1, char_2 = joined[1], joined[2], joined[3] or char_2
    elif not code and pacp and (meaning := meaning_of_pacp(pacp)):
        code, char_1, char_2 = meaning.code, char_1 or meaning.char_1, char_2 or meaning.char_2
    elif not code and label and (described := code_described(label)):
        code = described.code
    char_1 = char_1 or implied_char_1(label, code)
    return {"code": code, "char_1": char_1, "char_2": char_2, "pacp": pacp, "label": label}


def _read_time(row: RowFields, name: str) -> float | None:
    if ":" in narrowed(row.rest.get(name, "")):
        return row.parsed(name, parse_clock_time, "a time in the video")
    return row.number(name)


def write(log: Log, path: Path, tally: Tally) -> None:
    """Observations' other fields become further columns. A pipe with none gets a row too."""
    own = [_HEADINGS.get(name, name) for name in (*_PER_RUN, *_ENTRY_COLUMNS)]
    extra = {name: None for run in log.inspections for entry in run.entries for name in entry.extra}
    # Under its own name, a source's field might be read back as one of the log's columns.
    prefix = "" if log.format == "csv" else f"{log.format}:"

    def rows() -> Iterator[list[Any]]:
        for position, inspection in tally.each(log, lambda inspection: inspection):
            tally.omit_header(inspection)
            tally.rows += len(inspection.entries)
            start = [*map(_cell, _run_values(inspection, position + 1))]
            if not inspection.entries:
                yield start
            for entry in inspection.entries:
                cells = (_cell(getattr(entry, name)) for name in _ENTRY_COLUMNS)
                yield [*start, *cells, *map(entry.extra.get, extra)]

    write_csv(path, [*own, *(prefix + name for name in extra)], rows())


def _run_values(run: Inspection, number: int) -> list[Any]:
    pipe = run.pipe
    length = pipe.length and round(pipe.length / METRES[run.unit or "m"], 3)
    facts = pipe.model_dump() | {"date": pipe.date_shown, "length": length}
    return [
        *map(facts.get, PIPE_COLUMNS),
        run.unit,
        run.video,
        number,
        run.inspected_length,
        run.note,
    ]


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return plain_number(value) if isinstance(value, float) else value
