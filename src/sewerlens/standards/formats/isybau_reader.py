"""Reads ISYBAU XML: 2013, and the newer versions' namespace."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from sewerlens.standards.code_list import FINISH_NODE, START_NODE
from sewerlens.standards.formats.isybau_layout import (
    CONTAINERS,
    DIRECTIONS,
    FRAMES_PER_SECOND,
    INSPECTED,
    NAMESPACE,
)
from sewerlens.standards.formats.values import Fields, one_pipe, parse_clock_time, parse_number
from sewerlens.standards.formats.xml_files import (
    Element,
    ElementFields,
    local_name,
    read_pieces,
)
from sewerlens.standards.inspections import Entry, Inspection, Log
from sewerlens.standards.materials import MATERIAL_CODES, USE_CODES
from sewerlens.standards.pipes import PipeFacts

_TIMECODE = re.compile(r"([0-9]{2})([0-5][0-9])([0-5][0-9])([0-9]{2})")
_GRIDS = {"UTM32": 25832, "UTM33": 25833, "3GK2": 31466, "3GK3": 31467, "3GK4": 31468}
_OLDER_CODES = {"4": "2001", "5": "1996"}

# By the pipe's name and the direction: the film's name and frame rate.
Films = dict[tuple[str, str], tuple[str, float | None]]


def read(path: Path, encoding: str | None = None) -> Log:
    """Pipes' inspections, with what the file's master data and films add to them."""
    log = Log("isybau", language="de")
    network, films = _Network(), Films()
    tags = (INSPECTED, "AbwassertechnischeAnlage", "Film", "Kodiersystem")
    for element in read_pieces(path, tags, log):
        tag = local_name(element.tag)
        if tag == "Kodiersystem":
            if year := _OLDER_CODES.get((element.text or "").strip()):
                log.notes.append(f"{path}: an order uses the codes of ISYBAU {year}, not EN's")
        elif tag == "Film":
            films |= _read_film(element)
        elif tag != INSPECTED:
            log.unread["master records"] += 1
            fields = ElementFields(element, path)
            with one_pipe(log, fields.rest, "Objektbezeichnung"):
                network.add(fields)
        elif element.find("{*}OptischeInspektion/{*}Rohrleitung") is None:
            log.unread["inspections of manholes and structures, or tests of tightness"] += 1
        else:
            header = ElementFields(element, path, CONTAINERS, "RZustand")
            with one_pipe(log, header.rest, "Objektbezeichnung"):
                if element.findall("{*}OptischeInspektion")[1:]:
                    raise header.fault("OptischeInspektion", "may come only once for each record")
                log.inspections.append(_read_inspection(header))
    opening = str(log.frame[0]) if log.frame else ""
    if not (NAMESPACE in opening and re.search(r"<Version>\s*2013", opening)):
        log.frame = []  # Another version's would not be valid as 2013.
    log.crs, log.register = network.crs, network.pipes()
    by_id = {pipe.id: pipe for pipe in log.register}
    for position, inspection in enumerate(log.inspections):
        if known := by_id.get(inspection.pipe.id):
            inspection = inspection.completed_by(known)
        log.inspections[position] = _with_film(inspection, films)
    return log


def _read_inspection(header: ElementFields) -> Inspection:
    pipe = PipeFacts(
        id=header.text("Objektbezeichnung"),
        upstream_manhole=header.text("KnotenZulauf"),
        downstream_manhole=header.text("KnotenAblauf"),
        direction=header.parsed("Inspektionsrichtung", DIRECTIONS.names.get, "O or U"),
        date=header.date("Inspektionsdatum", "day first"),
        street=header.text("Strassenname"),
        inspector=header.text("NameUntersucher"),
        diameter=header.size("Profilhoehe"),
        material=header.term("Material", MATERIAL_CODES["isybau"]),
        sewer_use=header.term("Kanalart", USE_CODES["isybau"]),
    )
    entries = [_read_entry(ElementFields(row, header.path)) for row in header.rows]
    length, note = header.number("Inspektionslaenge"), header.text("Bemerkung")
    return Inspection(
        pipe,
        entries,
        header.place,
        inspected_length=length,
        note=note,
        extra=header.filled(),
        line=header.line,
    )


def _read_entry(row: Fields) -> Entry:
    code = row.letters("InspektionsKode")
    if not code:
        raise row.fault("InspektionsKode", "is missing")
    char_1, char_2 = row.letters("Charakterisierung1"), row.letters("Charakterisierung2")
    if code in (START_NODE, FINISH_NODE) and char_1 == "XP" and not char_2:
        char_1, char_2 = "X", "P"
    time = None
    if found := _TIMECODE.fullmatch(row.rest.get("Timecode", "?").zfill(8)):
        hours, minutes, seconds, frames = map(int, found.groups())
        time = float(hours * 3600 + minutes * 60 + seconds)
        if frames < FRAMES_PER_SECOND:
            time = round(time + frames / FRAMES_PER_SECOND, 2)
            del row.rest["Timecode"]
    for name in ("Timecode", "Videozaehler"):  # Some programs write h:mm:ss, which 2013 forbids.
        if ":" in row.rest.get(name, ""):
            time = row.parsed(name, parse_clock_time, "a time in the video")
    mark = (row.letters("Streckenschaden") or "") + (row.text("StreckenschadenLfdNr") or "")
    return row.entry(
        code=code,
        char_1=char_1,
        char_2=char_2,
        quantity_1=row.number("Quantifizierung1Numerisch"),
        quantity_2=row.number("Quantifizierung2Numerisch"),
        text_1=row.text("Quantifizierung1Text"),
        text_2=row.text("Quantifizierung2Text"),
        distance=row.number("Station"),
        **row.clock("PositionVon", "PositionBis"),
        at_joint=row.flag("Verbindung"),
        continuous=mark or None,
        photo=row.text("Fotodatei"),
        note=row.text("Kommentar"),
        time=time,
    )


def _read_film(film: Element) -> Films:
    def text(element: Element, path: str) -> str:
        return (element.findtext(path) or "").strip()

    known = text(film, "{*}Filmname"), parse_number(text(film, "{*}Frame/{*}fps"))
    return {
        (text(shown, "{*}Objektbezeichnung"), text(shown, "{*}Inspektionsrichtung")): known
        for shown in film.iter("{*}FilmObjekt")
    }


def _with_film(inspection: Inspection, films: Films) -> Inspection:
    name, letter = inspection.pipe.id or "", DIRECTIONS.codes.get(inspection.pipe.direction or "")
    video, rate = films.get((name, letter or "")) or films.get((name, "")) or ("", None)
    entries = [
        entry.model_copy(update={"time": round(frame / rate, 2)})
        if rate and (frame := parse_number(entry.extra.get("Frame", ""))) is not None
        else entry
        for entry in inspection.entries
    ]
    return replace(inspection, video=video or None, entries=entries)


class _Network:
    """Gathers the master data, in which a pipe may come before its nodes."""

    def __init__(self) -> None:
        self.crs: str | None = None
        self._points: dict[str | None, tuple[float | None, float | None]] = {}
        self._pipes: list[dict[str, Any]] = []

    def add(self, fields: Fields) -> None:
        def point(prefix: str) -> tuple[float | None, float | None]:
            prefix = f"Geometrie/Geometriedaten/{prefix}"
            return fields.number(f"{prefix}/Rechtswert"), fields.number(f"{prefix}/Hochwert")

        name, grid = fields.text("Objektbezeichnung"), fields.rest.get("Geometrie/CRSLage", "")
        if code := next((code for ending, code in _GRIDS.items() if grid.endswith(ending)), None):
            self.crs = self.crs or f"EPSG:{code}"
        if "Kante/KnotenZulauf" not in fields.rest:
            self._points[name] = point("Knoten/Punkt")
            return
        self._pipes.append(
            {
                "id": name,
                "upstream_manhole": fields.text("Kante/KnotenZulauf"),
                "downstream_manhole": fields.text("Kante/KnotenAblauf"),
                "length": fields.size("Kante/Laenge"),
                "diameter": fields.size("Kante/Profil/Profilhoehe"),
                "material": fields.term("Kante/Material", MATERIAL_CODES["isybau"]),
                "sewer_use": fields.term("Entwaesserungsart", USE_CODES["isybau"]),
                "street": fields.text("Lage/Strassenname"),
            }
        )

    def pipes(self) -> list[PipeFacts]:
        for facts in self._pipes:
            for end in ("upstream", "downstream"):
                point = self._points.get(facts[f"{end}_manhole"], (None, None))
                facts[f"{end}_x"], facts[f"{end}_y"] = point
        return [PipeFacts(**facts) for facts in self._pipes]
