"""Reads a user's own table of codes, which goes before the models' and the catalogue's."""

from dataclasses import replace
from pathlib import Path

from sewerlens.core.catalogue import meaning_of
from sewerlens.core.detections import Detections
from sewerlens.core.errors import TableError
from sewerlens.core.tables import read_table
from sewerlens.survey.records import Codes, CodeTable, listed_codes

_COLUMNS = {
    "label": r"(?:label|class|defect)(?:name|type)?|name",
    "code": r"(?:defect|main|our|own)?code|en13508(?:2)?(?:main)?(?:code)?",
    "pacp": r"pacp(?:family|code)?",
}


def read_codes(path: Path, encoding: str | None = None) -> CodeTable:
    """Each label's codes, as typed. An empty cell leaves the usual code."""
    table = read_table(path, _COLUMNS, required=("label",), encoding=encoding, keys=("label",))
    rows: dict[str, tuple[int, str, Codes]] = {}
    for line, cells in table.rows:
        label = cells.pop("label")
        if not label:
            raise table.fault(line, "no label is named")
        codes = Codes(**{name: text or None for name, text in cells.items()})
        if codes == Codes():
            continue
        first_line, _, first = rows.setdefault(meaning_of(label), (line, label, codes))
        if first != codes:
            raise table.fault(line, f"'{label}' already has other codes, on line {first_line}")
    if not rows:
        raise TableError(f"{path}: found no codes; it needs a column 'code' or 'pacp'")
    return {label: codes for _, label, codes in rows.values()}


def recoded(found: Detections, table: CodeTable) -> Detections:
    """The same detections, with the table's code wherever it has one."""
    pairs = zip(found.labels, found.codes, strict=True)
    return replace(
        found, codes=tuple(listed_codes(label, table).code or usual for label, usual in pairs)
    )
