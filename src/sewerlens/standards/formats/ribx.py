"""RibX 1.3, the Dutch XML form of EN 13508-2."""

from itertools import chain
from pathlib import Path

from lxml import etree

from sewerlens.standards.formats import en_fields
from sewerlens.standards.formats.en_fields import Values
from sewerlens.standards.formats.values import one_pipe
from sewerlens.standards.formats.writing import IDENTITY, Tally, require
from sewerlens.standards.formats.xml_files import (
    GML,
    ElementFields,
    add_fields,
    local_name,
    piece_text,
    read_pieces,
    refill,
    write_xml,
)
from sewerlens.standards.inspections import Inspection, Log

_POSITION = "/Point/pos"
_DUTCH_GRID, _DUTCH_GRID_NAME = "EPSG:28992", "Netherlands-RD"
_OTHER_RECORDS = tuple(f"ZB_{letter}" for letter in "BCDEFGHIJKLMN")
_OPENING = f'<DATA xmlns:gml="{GML}">\n  <ZA>\n    <A2>nl</A2>\n    <A6>RIBX 1.3</A6>\n  </ZA>\n'


def read(path: Path, encoding: str | None = None) -> Log:
    """Inspections of pipes. Those of manholes and gullies, and cleaning, are only counted."""
    log = Log("ribx", language="nl")
    for element in read_pieces(path, ("ZB_A", *_OTHER_RECORDS), log):
        if (tag := local_name(element.tag)) != "ZB_A":
            log.unread[tag] += 1
            continue
        header = ElementFields(element, path, row="ZC")
        # Some programs write `gml:point`.
        header.rest = {k.replace("/point/", "/Point/"): text for k, text in header.rest.items()}
        if name := header.rest.get("AAE/Point/@srsName"):
            log.crs = log.crs or (_DUTCH_GRID if name == _DUTCH_GRID_NAME else name)
        with one_pipe(log, header.rest, "AAA"):
            rows = (ElementFields(row, path) for row in header.rows)
            log.inspections.append(en_fields.read_inspection(header, rows, _POSITION))
    return log


def write(log: Log, path: Path, tally: Tally) -> None:
    """From RibX, the file's other records are written again."""
    is_own, keep = log.format == "ribx", log.format in en_fields.FORMATS

    def piece(inspection: Inspection) -> str:
        if not is_own:
            require(inspection, IDENTITY)
        inspection = inspection.in_metres()
        header = en_fields.header_values(inspection, tally, keep, _POSITION)
        if not is_own:
            tally.expect(inspection.pipe, ("inspector", "diameter", "material"))
            header["ABA"] = "GWSW 1.3"
            for name in ("AAC", "AAE", "AAG"):
                header.pop(name, None)
        for name in ("AAE", "AAG"):
            if name + _POSITION in header and log.crs:
                system = _DUTCH_GRID_NAME if log.crs == _DUTCH_GRID else log.crs
                header.setdefault(f"{name}/Point/@srsName", system)
        element = etree.Element("ZB_A")
        add_fields(element, _in_order(header), gml=True)
        for row in en_fields.row_values(inspection, tally, keep, ribx=True):
            add_fields(etree.SubElement(element, "ZC"), _in_order(row))
        return piece_text(element, 1)

    pieces = tally.each(log, piece)
    if is_own and log.frame:
        tally.kept_the_rest = True
        write_xml(path, refill(log.frame, pieces))
    else:
        write_xml(path, chain([_OPENING], (f"  {text}\n" for _, text in pieces), ["</DATA>\n"]))


def _in_order(values: Values) -> list[tuple[str, str | None]]:
    return sorted(values.items(), key=lambda field: field[0].partition("/")[0])
