"""PACP 7's tables as CSV files in one folder. NASSCO has not certified this."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sewerlens.core.errors import ExchangeError
from sewerlens.standards.code_list import FINISH_NODE, START_NODE
from sewerlens.standards.codes import CODES
from sewerlens.standards.formats.csv_files import RowFields, csv_rows, plain_number, write_rows
from sewerlens.standards.formats.values import (
    Fields,
    clock_time_text,
    one_pipe,
    parse_digit_time,
)
from sewerlens.standards.formats.writing import (
    COORDINATES,
    IDENTITY,
    Tally,
    remark_of,
    require,
    use_code,
)
from sewerlens.standards.inspections import Entry, Inspection, Log
from sewerlens.standards.materials import MATERIAL_CODES, USE_CODES
from sewerlens.standards.pacp_codes import FAMILIES, meaning_of_pacp, nearest_pacp
from sewerlens.standards.pipes import (
    METRES,
    MILLIMETRES_PER_INCH,
    PipeFacts,
    parse_direction,
)
from sewerlens.standards.spans import rows_of

Row = dict[str, Any]

INSPECTIONS, CONDITIONS = "PACP_Inspections", "PACP_Conditions"
VIDEOS, PHOTOS = "PACP_Media_Inspections", "PACP_Media_Conditions"
TABLES = {
    INSPECTIONS: [
        "InspectionID",
        "Pipe_Segment_Reference",
        "Inspection_Date",
        "Upstream_MH",
        "Downstream_MH",
        "Direction",
        "IsImperial",
        "Surveyed_By",
        "Street",
        "Height",
        "Material",
        "Pipe_Use",
        "Total_Length",
        "Length_Surveyed",
        "Additional_Info",
    ],
    CONDITIONS: [
        "InspectionID",
        "ConditionID",
        "Distance",
        "Counter",
        "PACP_Code",
        "Continuous",
        "Value_1st_Dimension",
        "Value_2nd_Dimension",
        "Value_Percent",
        "Joint",
        "Clock_At_From",
        "Clock_To",
        "Remarks",
        "VCR_Time",
        "Grade",
    ],
    VIDEOS: ["InspectionID", "Video_Name"],
    PHOTOS: ["ConditionID", "Image_Reference"],
}
_NUMBERS = [
    "Height",
    "Total_Length",
    "Length_Surveyed",
    "Distance",
    "Counter",
    "Value_1st_Dimension",
    "Value_2nd_Dimension",
    "Value_Percent",
]
_MARKS = {"S": "A", "F": "B"}


def find_tables(path: Path) -> dict[str, Path]:
    """The tables in a folder, or beside one of them, by name."""
    names = {f"{name}.csv".lower(): name for name in TABLES}
    if not path.is_dir() and path.name.lower() not in names:
        return {}
    files = (path if path.is_dir() else path.parent).iterdir()
    return {names[file.name.lower()]: file for file in files if file.name.lower() in names}


def read(path: Path, encoding: str | None = None) -> Log:
    """Distances stay in their unit. Sizes become millimetres."""
    log, files = Log("pacp"), find_tables(path)
    if lacking := [name for name in (INSPECTIONS, CONDITIONS) if name not in files]:
        raise ExchangeError(f"{path}: PACP's tables need {lacking[0]}.csv beside them")

    def table(name: str, *required: str) -> dict[Any, list[RowFields]]:
        if name not in files:
            return {}
        columns = {column: column.replace("_", "").lower() for column in TABLES[name]}
        key, ids = TABLES[name][0], ("Pipe_Segment_Reference", "Upstream_MH", "Downstream_MH")
        groups: dict[Any, list[RowFields]] = defaultdict(list)
        for row in csv_rows(files[name], columns, (key, *required), encoding, ids, _NUMBERS)[1]:
            groups[(row.text(key) or "").removesuffix(".0")].append(row)
        return groups

    conditions, videos = table(CONDITIONS, "PACP_Code", "Distance"), table(VIDEOS)
    photos = table(PHOTOS)
    for number, (header, *twins) in table(INSPECTIONS, "IsImperial").items():
        rows = conditions.pop(number, [])
        with one_pipe(log, header.rest, "Pipe_Segment_Reference"):
            if twins:
                raise twins[0].fault("InspectionID", f"{number} is on line {header.line} too")
            for row in (header, *rows):
                row.check()
            _join(header, videos.get(number, []), "Video", log)
            for row in rows:
                _join(row, photos.get(row.rest.get("ConditionID", ""), []), "Image", log)
            header.rest["InspectionID"] = number or ""
            log.inspections.append(_read_inspection(header, rows))
    for number, (row, *_) in conditions.items():
        log.errors.append(f"{row.place}: InspectionID '{number or ''}' is not in {INSPECTIONS}")
    return log


def _join(row: Fields, media: list[RowFields], kind: str, log: Log) -> None:
    if media:
        row.rest |= {name: text for name, text in media[0].rest.items() if name.startswith(kind)}
        if media[1:]:
            log.unread[f"further {kind.lower()}s of one row"] += len(media) - 1


def _read_inspection(header: Fields, rows: list[RowFields]) -> Inspection:
    is_imperial = header.flag("IsImperial")
    if is_imperial is None:
        raise header.fault("IsImperial", "is empty, so the unit is not known")
    millimetres = MILLIMETRES_PER_INCH if is_imperial else 1.0
    pipe = PipeFacts(
        id=header.text("Pipe_Segment_Reference"),
        upstream_manhole=header.text("Upstream_MH"),
        downstream_manhole=header.text("Downstream_MH"),
        direction=header.parsed("Direction", parse_direction, "upstream or downstream"),
        date=header.date("Inspection_Date", "month first"),
        inspector=header.text("Surveyed_By"),
        street=header.text("Street"),
        diameter=_times(header.size("Height"), millimetres),
        length=_times(header.size("Total_Length"), METRES["ft" if is_imperial else "m"]),
        material=header.term("Material", MATERIAL_CODES["pacp"]),
        sewer_use=header.term("Pipe_Use", USE_CODES["pacp"]),
    )
    inspection = Inspection(pipe, [], header.place, "ft" if is_imperial else "m", line=header.line)
    nodes = inspection.nodes
    for row in rows:
        has_begun = any(entry.code == START_NODE or entry.distance for entry in inspection.entries)
        inspection.entries.append(_read_entry(row, millimetres, nodes, has_begun))
    inspection.video, inspection.note = header.text("Video_Name"), header.text("Additional_Info")
    inspection.inspected_length = header.number("Length_Surveyed")
    inspection.extra = header.filled()
    return inspection


def _times(value: float | None, factor: float) -> float | None:
    return None if value is None else round(value * factor, 6)


def _places(code: str | None, char_1: str | None) -> tuple[str, bool]:
    """The column of a coding's first quantity, and whether that is a length."""
    quantity = CODES[code].quantity(char_1) if code in CODES else None
    unit = quantity.unit if quantity else ""
    return "Value_Percent" if unit == "%" else "Value_1st_Dimension", unit == "mm"


def _read_entry(
    row: Fields, millimetres: float, nodes: tuple[str | None, str | None], has_begun: bool
) -> Entry:
    pacp = row.letters("PACP_Code")
    if not pacp:
        raise row.fault("PACP_Code", "is empty")
    code, char_1, char_2 = meaning_of_pacp(pacp) or (None, None, None)
    distance, note, node = row.number("Distance"), row.text("Remarks"), None
    if code == FINISH_NODE:  # An access point, which has its name in the remarks.
        name, _, rest = (note or "").partition("; ")
        if name in nodes:
            node, note = name, rest or None
        if not has_begun and (not distance or node == nodes[0] is not None):
            code = START_NODE
    column, is_length = _places(code, char_1)
    scale = millimetres if is_length else 1.0
    mark = row.letters("Continuous") or ""
    if mark[:1] in _MARKS:
        mark = _MARKS[mark[0]] + mark[1:].lstrip("0")
    digits = row.rest.get("VCR_Time", "")
    time = parse_digit_time(digits)
    if digits and time is not None:
        del row.rest["VCR_Time"]
    seconds = row.number("Counter")
    return row.entry(
        pacp=pacp,
        code=code,
        char_1=char_1,
        char_2=char_2,
        quantity_1=_times(row.number(column), scale),
        quantity_2=_times(row.number("Value_2nd_Dimension"), scale),
        text_1=node,
        distance=distance,
        continuous=mark or None,
        at_joint=row.flag("Joint"),
        **row.clock("Clock_At_From", "Clock_To"),
        pacp_grade=row.whole("Grade", 5, "a grade from 1 to 5"),
        time=time if digits and seconds is None else seconds,
        photo=row.text("Image_Reference"),
        note=note,
    )


def write(log: Log, path: Path, tally: Tally) -> None:
    """`path` is a folder, in which only the four tables are replaced."""
    keep = log.format == "pacp"

    def rows(inspection: Inspection) -> tuple[Row, list[Row]]:
        require(inspection, () if keep else IDENTITY, distances=not keep)
        return _header(inspection, tally, keep), list(_conditions(inspection, tally, keep))

    tables: dict[str, list[Row]] = {name: [] for name in TABLES}
    for position, (header, conditions) in tally.each(log, rows):
        link = {"InspectionID": header.setdefault("InspectionID", position + 1)}
        if video := _take(header, "Video"):
            tables[VIDEOS].append(link | video)
        tables[INSPECTIONS].append(header)
        for row in conditions:
            number = row.setdefault("ConditionID", len(tables[CONDITIONS]) + 1)
            if photo := _take(row, "Image"):
                tables[PHOTOS].append({"ConditionID": number} | photo)
            tables[CONDITIONS].append({k: v for k, v in (link | row).items() if v is not None})
    tally.rows = len(tables[CONDITIONS])
    for name, columns in TABLES.items():
        write_rows(path / f"{name}.csv", columns, tables[name])


def _take(row: Row, kind: str) -> Row:
    taken = {name: row.pop(name) for name in list(row) if name.startswith(kind)}
    return {name: text for name, text in taken.items() if text}


def _header(inspection: Inspection, tally: Tally, keep: bool) -> Row:
    pipe, is_imperial = inspection.pipe, inspection.unit == "ft"
    tally.omit_fields(pipe, COORDINATES)
    if not keep:
        tally.omit_header(inspection)
    return {
        "Pipe_Segment_Reference": pipe.id,
        "Inspection_Date": pipe.date and pipe.date.isoformat().replace("-", ""),
        "Upstream_MH": pipe.upstream_manhole,
        "Downstream_MH": pipe.downstream_manhole,
        "Direction": pipe.direction and pipe.direction[0].upper(),
        "IsImperial": int(is_imperial),
        "Surveyed_By": pipe.inspector,
        "Street": pipe.street,
        "Height": _number(pipe.diameter, MILLIMETRES_PER_INCH if is_imperial else 1),
        "Material": tally.material(pipe, "pacp"),
        "Pipe_Use": use_code(pipe, "pacp"),
        "Total_Length": _number(pipe.length, METRES[inspection.unit or "m"]),
        "Length_Surveyed": _number(inspection.inspected_length),
        "Additional_Info": inspection.note,
        "Video_Name": inspection.video,
    } | (inspection.extra if keep else {})


def _number(value: float | None, divisor: float = 1) -> float | None:
    return None if value is None else plain_number(round(value / divisor, 3))


def _conditions(inspection: Inspection, tally: Tally, keep: bool) -> Iterator[Row]:
    nodes = {} if keep else dict(zip((START_NODE, FINISH_NODE), inspection.nodes, strict=True))
    millimetres = MILLIMETRES_PER_INCH if inspection.unit == "ft" else 1
    for entry in rows_of(inspection.entries):
        if not (pacp := nearest_pacp(entry)):
            entry = tally.remark_instead(entry, entry.code or entry.label)
            pacp = nearest_pacp(entry) or ""
        meaning = meaning_of_pacp(pacp) or (entry.code, entry.char_1, entry.char_2)
        if pacp in FAMILIES and not keep:
            tally.left_out["the last letters of PACP codes, which the coding does not settle"] += 1
        elif meaning[1:] != (entry.char_1, entry.char_2) and entry.char_1:
            tally.left_out["characterisations that the nearest PACP code lacks"] += 1
        column, is_length = _places(entry.code, entry.char_1)
        scale = millimetres if is_length else 1
        mark = entry.continuous or ""
        if mark[:1] in ("A", "B"):
            mark = {"A": "S", "B": "F"}[mark[0]] + mark[1:].zfill(2)
        elif mark and not keep:
            tally.left_out["marks that are neither the start nor the finish of a stretch"] += 1
            mark = ""
        texts = (entry.text_1 or nodes.get(entry.code or ""), entry.text_2)
        is_marked = entry.review == "unreviewed"
        remarks = (remark_of(entry), *texts) if is_marked else (*texts, entry.note)
        tally.omit(() if keep else entry.extra)
        yield {
            "Distance": _number(entry.distance),
            "Counter": _number(entry.time),
            "PACP_Code": pacp,
            "Continuous": mark or None,
            column: _number(entry.quantity_1, scale),
            "Value_2nd_Dimension": _number(entry.quantity_2, scale),
            "Joint": None if entry.at_joint is None else int(entry.at_joint),
            "Clock_At_From": entry.clock_from,
            "Clock_To": entry.clock_to,
            "Remarks": "; ".join(filter(None, remarks)) or None,
            "VCR_Time": None if entry.time is None else clock_time_text(entry.time, between=""),
            "Grade": entry.pacp_grade,
            "Image_Reference": entry.photo,
        } | (entry.extra if keep else {})
