"""Writes ISYBAU 2013 XML that passes the official schema."""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from lxml import etree

from sewerlens.core.errors import ExchangeError
from sewerlens.standards.code_list import FINISH_NODE, START_NODE
from sewerlens.standards.formats.isybau_layout import (
    DIRECTIONS,
    FRAMES_PER_SECOND,
    HEADER_PLACES,
    INSPECTED,
    NAMESPACE,
    ROW_PLACES,
)
from sewerlens.standards.formats.values import clock_time_text
from sewerlens.standards.formats.writing import COORDINATES, Tally, remark_of, require, use_code
from sewerlens.standards.formats.xml_files import add_fields, piece_text, refill, write_xml
from sewerlens.standards.inspections import Entry, Inspection, Log
from sewerlens.standards.spans import MAX_STRETCH_NUMBER, rows_of

Values = dict[str, str | None]

_VIDEO_REFERENCES = frozenset(("Timecode", "Frame", "Videozaehler", "Parameter"))
_MARK = re.compile(r"([ABCEGR])([0-9]{0,9})")
_MAX_TIME = 100 * 3600


def write(log: Log, path: Path, tally: Tally) -> None:
    """From ISYBAU 2013, all else that the file holds is written again."""
    keep = log.format == "isybau"
    refilled = tally.kept_the_rest = keep and bool(log.frame)
    pieces = tally.each(log, lambda inspection: _piece(inspection, tally, keep, refilled))
    write_xml(path, refill(log.frame, pieces) if refilled else _document(log, pieces))


def _piece(inspection: Inspection, tally: Tally, keep: bool, refilled: bool) -> str:
    require(inspection, ("id", "direction"))
    inspection = inspection.in_metres()
    pipe, rows = inspection.pipe, rows_of(inspection.entries)
    values: Values = {
        "Objektbezeichnung": _name(pipe.id, 30, "its id"),
        "Anlagentyp": "1",
        "Strassenname": _cut(pipe.street, 40, "street", tally),
        "Auftragskennung": "1",
        "Inspektionsdatum": pipe.date.isoformat() if pipe.date else None,
        "NameUntersucher": _cut(pipe.inspector, 40, "inspector", tally),
        "Bemerkung": inspection.note,
        "Rohrleitungstyp": "0",
        "Inspektionsrichtung": DIRECTIONS.codes[pipe.direction or ""],
        "Inspektionslaenge": _decimal(inspection.length_seen, 1000, "length"),
        "ArtVideoreferenz": "1" if any(row.time is not None for row in rows) else "4",
    }
    if pipe.upstream_manhole and pipe.downstream_manhole:
        diameter = _decimal(pipe.diameter and round(pipe.diameter), 10_000, "diameter")
        values |= {
            "KnotenZulauf": _name(pipe.upstream_manhole, 30, "upstream_manhole"),
            "KnotenZulaufTyp": "0",
            "KnotenAblauf": _name(pipe.downstream_manhole, 30, "downstream_manhole"),
            "KnotenAblaufTyp": "0",
            "Profilhoehe": diameter and diameter.removesuffix(".00"),
            "Material": tally.material(pipe, "isybau"),
            "Kanalart": use_code(pipe, "isybau"),
        }
    else:  # The schema has these only beside both nodes.
        tally.expect(pipe, ("upstream_manhole", "downstream_manhole"))
        tally.omit_fields(pipe, ("diameter", "material", "sewer_use"))
    if keep:
        values |= inspection.extra | ({} if refilled else {"Auftragskennung": "1"})
    else:
        tally.omit_header(inspection)
    if not refilled:
        tally.omit_fields(pipe, ("length", *COORDINATES))
    element = etree.Element(INSPECTED)
    values["Inspektionsdaten"] = "" if rows else None
    add_fields(element, _in_order(values, HEADER_PLACES, tally))
    nodes = {} if keep else dict(zip((START_NODE, FINISH_NODE), inspection.nodes, strict=True))
    for holder in element.iter("Inspektionsdaten"):
        for row in rows:
            fields = _in_order(_row_values(row, nodes, tally, keep), ROW_PLACES, tally)
            add_fields(etree.SubElement(holder, "RZustand"), fields)
    tally.rows += len(rows)
    return piece_text(element, 3)


def _row_values(entry: Entry, nodes: Mapping[str, str | None], tally: Tally, keep: bool) -> Values:
    if not entry.code:
        entry = tally.remark_instead(entry, entry.pacp or entry.label)
    tally.omit_fields(entry, ("pacp_grade",))
    char_1, char_2 = entry.char_1, entry.char_2
    if entry.code in (START_NODE, FINISH_NODE) and (char_1, char_2) == ("X", "P"):
        char_1, char_2 = "XP", None
    text_1 = entry.text_1 or (nodes.get(entry.code or "") if entry.quantity_1 is None else None)
    values: Values = {
        "Station": _decimal(entry.distance, 1000, "a distance"),
        "InspektionsKode": _name(entry.code, 10, "a code"),
        "Charakterisierung1": _name(char_1, 10, "a characterisation"),
        "Charakterisierung2": _name(char_2, 10, "a characterisation"),
        "Verbindung": None if entry.at_joint is None else str(int(entry.at_joint)),
        "Fotodatei": _name(entry.photo, 255, "a photo's name"),
        "Kommentar": remark_of(entry),
    }
    for position, text, number in (
        (1, text_1, entry.quantity_1),
        (2, entry.text_2, entry.quantity_2),
    ):
        if number is not None:
            values[f"Quantifizierung{position}Numerisch"] = _decimal(number, 10_000, "a quantity")
        elif text:
            values[f"Quantifizierung{position}Text"] = _cut(text, 30, "a quantity's text", tally)
    if entry.clock_from or entry.clock_to:
        values["PositionVon"] = f"{entry.clock_from or 0:02}"
        values["PositionBis"] = f"{entry.clock_to or 0:02}"
    if entry.continuous:
        values |= _stretch_values(entry.continuous, tally)
    if keep:
        values |= entry.extra
    elif entry.extra:
        tally.omit(entry.extra)
    if _VIDEO_REFERENCES.isdisjoint(values):
        # One is mandatory, and only `Parameter` can be empty.
        timed = entry.time is not None and 0 <= entry.time < _MAX_TIME
        values["Timecode" if timed else "Parameter"] = _timecode(entry.time or 0) if timed else ""
    return values


def _stretch_values(mark: str, tally: Tally) -> Values:
    found = _MARK.fullmatch(mark)
    if not found:
        tally.left_out["malformed continuous marks"] += 1
        return {}
    number = (int(found[2]) - 1) % MAX_STRETCH_NUMBER + 1 if found[2] else None
    return {"Streckenschaden": found[1], "StreckenschadenLfdNr": (number and str(number)) or None}


def _in_order(
    values: Values, places: Mapping[str, str], tally: Tally
) -> Iterator[tuple[str, str | None]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for name, text in values.items():
        if text is not None:
            groups[name.partition("/")[0]].append(name)
    for group, prefix in places.items():
        if group in groups:
            yield from ((prefix + name, values[name]) for name in groups.pop(group))
    if groups:
        tally.omit(groups)


def _timecode(seconds: float) -> str:
    whole, frames = divmod(round(seconds * FRAMES_PER_SECOND), FRAMES_PER_SECOND)
    return f"{clock_time_text(whole, between='')}{frames:02}"


def _decimal(value: float | None, limit: int, what: str) -> str | None:
    if value is not None and abs(round(value, 2)) >= limit:
        raise ExchangeError(f"{what} is {value:g}, and ISYBAU takes less than {limit}")
    return None if value is None else f"{value:z.2f}"


def _name(text: str | None, limit: int, what: str) -> str | None:
    """Another system joins on it, so it is never shortened."""
    if text and len(text) > limit:
        raise ExchangeError(f"{what} has {len(text)} characters, and ISYBAU takes {limit}")
    return text


def _cut(text: str | None, limit: int, what: str, tally: Tally) -> str | None:
    if text and len(text) > limit:
        tally.left_out[f"the end of a long {what}"] += 1
    return text and text[:limit]


def _document(log: Log, pieces: Iterable[tuple[int, str]]) -> Iterator[str]:
    """The schema lets a collection hold a pipe once in each direction, so repeats get another."""
    collections: dict[int, list[tuple[Inspection, str]]] = defaultdict(list, {1: []})
    repeats: Counter[object] = Counter()
    for position, text in pieces:
        inspection = log.inspections[position]
        key = " ".join((inspection.pipe.id or "").split()), inspection.pipe.direction
        repeats[key] += 1
        collections[repeats[key]].append((inspection, text))
    today = datetime.date.today().isoformat()
    head = [
        ("Version", "2013-02"),
        ("Admindaten/Liegenschaft/Liegenschaftsnummer", ""),
        ("Admindaten/Liegenschaft/Liegenschaftsbezeichnung", ""),
        ("Datenkollektive/Datenstatus", "2"),
        ("Datenkollektive/Erstellungsdatum", today),
    ]
    body: list[tuple[str, str]] = []
    for number, members in collections.items():
        name = f"ZUS{number:02}" if number < 100 else f"{number:05}"
        films = _films(inspection for inspection, _ in members)
        listed = {
            "Kennung": name,
            "Kollektivart": "2",
            "Kollektiveigenschaft/Zustandsdaten/Inspektion": "1",
            "Kollektiveigenschaft/Zustandsdaten/Dichtheit": "0",
            "Kollektiveigenschaft/Zustandsdaten/Film": str(int(bool(films))),
            "Regelwerk": "5",
            "Bearbeitungsstand": today,
        }
        held = {
            "Kennung": name,
            "Auftraege/Auftrag/Auftragsbezeichnung": "SewerLens",
            "Auftraege/Auftrag/Auftragskennung": "1",
            "Auftraege/Auftrag/Auftragsart": "1",
            "Auftraege/Auftrag/Kodiersystem": "10",
            "members": "",
        } | films
        head += _below(f"Datenkollektive/Kennungen/Kollektiv[{number}]", listed)
        body += _below(f"Datenkollektive/Zustandsdatenkollektiv[{number}]", held)
    root = etree.Element("Identifikation", xmlns=NAMESPACE)
    add_fields(root, head + body)
    first, *others = re.split(r" *<members/>\n", piece_text(root, 0) + "\n")
    yield first
    for members, after in zip(collections.values(), others, strict=True):
        yield from (f"      {text}\n" for _, text in members)
        yield after


def _below(prefix: str, values: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(f"{prefix}/{name}", text) for name, text in values.items()]


def _films(inspections: Iterable[Inspection]) -> dict[str, str]:
    shown: dict[str, list[Inspection]] = defaultdict(list)
    for inspection in inspections:
        if inspection.video:
            shown[inspection.video[-255:]].append(inspection)
    values: dict[str, str] = {}
    for number, (video, members) in enumerate(shown.items()):
        film = f"Filme/Film[{number}]"
        about = {"Filmname": video, "Auftragskennung": "1", "Videoablagereferenz": ""}
        values.update(_below(film, about))
        for position, member in enumerate(members):
            about = {
                "Objektbezeichnung": member.pipe.id or "",
                "Typ": member.extra.get("Anlagentyp", "1"),
                "Inspektionsrichtung": DIRECTIONS.codes[member.pipe.direction or ""],
            }
            values.update(_below(f"{film}/FilmObjekte/FilmObjekt[{position}]", about))
    return values
