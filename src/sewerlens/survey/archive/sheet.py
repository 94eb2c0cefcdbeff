"""Reads the sheet that tells which pipe each file shows."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sewerlens.core.errors import TableError
from sewerlens.core.files import VIDEO_SUFFIXES
from sewerlens.core.tables import parse_unit, read_table
from sewerlens.standards.pipes import date_fields
from sewerlens.survey.records import PipeFacts, Unit

_MANHOLE = r"(?:manhole|mh|node)(?:id|no|number)?"
_COLUMNS = {
    "file": r"(?:video)?file(?:name)?|video|source",
    "id": r"pipe(?:id|ref|reference|no|number)?|asset(?:id)?|pipesegmentreference",
    "upstream_manhole": rf"(?:upstream|us)(?:{_MANHOLE})?",
    "downstream_manhole": rf"(?:downstream|ds)(?:{_MANHOLE})?",
    "direction": r"(?:survey)?direction",
    "date": r"(?:survey|inspection)?date",
    "unit": r"units?",
    "distance_log": r"(?:distance)?log(?:file)?",
}
_KEYS = ("id", "upstream_manhole", "downstream_manhole")
_DIRECTIONS = {
    **dict.fromkeys(("u", "us", "up", "upstream"), "upstream"),
    **dict.fromkeys(("d", "ds", "down", "downstream"), "downstream"),
}


@dataclass(frozen=True)
class SheetRow:
    """What the sheet says of one file."""

    file: str
    line: int
    pipe: PipeFacts
    unit: Unit | None
    distance_log: Path | None


@dataclass(frozen=True)
class Sheet:
    """A sheet's rows; `unused` names the headings that mean nothing to SewerLens."""

    path: Path
    rows: list[SheetRow]
    unused: list[str]

    def match(self, sources: list[Path]) -> tuple[dict[Path, SheetRow], list[str]]:
        """Each source's row, and notes on the sources, rows and columns that found no use."""
        rows = {source: row for source in sources if (row := self.row_for(source))}
        owners: dict[int, Path] = {}
        for source, row in rows.items():
            if (other := owners.setdefault(row.line, source)) != source:
                raise TableError(
                    f"{self.path}, line {row.line}: '{row.file}' could be {other} or {source}; "
                    "give each a row with its folder and suffix"
                )
        notes = [f"{self.path} has no row for {one}" for one in sources if one not in rows]
        if idle := [row.file for row in self.rows if row.line not in owners]:
            notes.append(f"{self.path}: {len(idle)} row(s) match no input, such as '{idle[0]}'")
        if self.unused:
            notes.append(f"{self.path}: columns not used: {', '.join(self.unused)}")
        return rows, notes

    def row_for(self, source: Path) -> SheetRow | None:
        """The row whose `file` shares the longest ending with `source`; its suffix is optional."""
        own = _parts(str(source.absolute()))
        bare = (
            (*own[:-1], PurePosixPath(own[-1]).stem)
            if source.suffix.lower() in VIDEO_SUFFIXES
            else own
        )

        def shared(row: SheetRow) -> int:
            parts = _parts(row.file)
            lengths = range(1, len(parts) + 1)
            return max((n for n in lengths if parts[-n:] in (own[-n:], bare[-n:])), default=0)

        best = max(map(shared, self.rows), default=0)
        matches = [row for row in self.rows if best and shared(row) == best]
        if len(matches) > 1:
            lines = " and ".join(str(row.line) for row in matches)
            raise TableError(f"{self.path}: lines {lines} could each be {source}")
        return matches[0] if matches else None


def read_sheet(path: Path, encoding: str | None = None) -> Sheet:
    """Ids and dates are kept as typed, since they must match another system's."""
    table = read_table(path, _COLUMNS, required=("file",), encoding=encoding, keys=_KEYS)
    rows = []
    for line, cells in table.rows:
        file, unit, log = (cells.pop(name, "") for name in ("file", "unit", "distance_log"))
        if not file:
            raise table.fault(line, "no file is named")
        if unit and not parse_unit(unit):
            raise table.fault(line, f"the unit '{unit}' is neither m nor ft")
        direction = cells.get("direction", "")
        cells["direction"] = _DIRECTIONS.get(direction.lower().replace("/", ""), direction)
        facts = {name: value or None for name, value in cells.items()}
        pipe = PipeFacts.model_validate(facts | date_fields(facts.get("date")))
        log_path = path.parent / log.replace("\\", "/") if log else None
        rows.append(SheetRow(file, line, pipe, parse_unit(unit), log_path))
    return Sheet(path, rows, table.unused)


def _parts(file: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", file).casefold().replace("\\", "/")).parts
