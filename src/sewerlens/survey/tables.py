"""Reads the CSV files that people export from spreadsheets and crawler software."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from sewerlens.core.errors import TableError
from sewerlens.core.files import read_document
from sewerlens.survey.records import Unit

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), "m"),
    **dict.fromkeys(("ft", "feet", "foot", "'"), "ft"),
}


@dataclass(frozen=True)
class Table:
    """`headings` as the file spells them, and rows of (line number, cells), both by column name."""

    path: Path
    delimiter: str
    headings: dict[str, str]
    rows: list[tuple[int, dict[str, str]]]
    unused: list[str]

    def fault(self, line: int, cause: str) -> TableError:
        """An error that names the place."""
        return TableError(f"{self.path}, line {line}: {cause}")


def read_table(path: Path, columns: Mapping[str, str], required: Collection[str]) -> Table:
    """Find the header, below any title, and the rows under it.

    Args:
        path: The file.
        columns: For each column's name, a pattern for its heading in lower case, with only letters
            and digits.
        required: The columns that it must have.
    """
    text = _read_text(path)
    for delimiter in _DELIMITERS:
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        try:
            for cells in reader:
                places = _find_columns(cells, columns)
                if all(name in places for name in required) and not _spans_columns(cells):
                    rows = [(reader.line_num, row) for row in reader]
                    return _table(path, delimiter, cells, places, rows)
                if reader.line_num > _HEADER_WITHIN:
                    break
        except csv.Error:
            continue
    raise TableError(f"{path}: found no header row with the column(s) {' and '.join(required)}")


def parse_unit(text: str) -> Unit | None:
    """`m` or `ft`, however it is spelt; None if it is neither."""
    return _UNITS.get(text.strip().lower().removesuffix("."))


def _read_text(path: Path) -> str:
    data = read_document(path, TableError)
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None or data.startswith(b"PK"):
        raise TableError(f"{path}: not a text file; save it as CSV")
    # Invisible in a spreadsheet, these would keep an id from matching its twin elsewhere.
    return str(text).translate({0: None, 0xA0: " ", 0x200B: None})


def _spans_columns(cells: list[str]) -> bool:
    return len(cells) == 1 and any(delimiter in cells[0] for delimiter in _DELIMITERS)


def _find_columns(cells: list[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
    plain = [re.sub(r"[\W_]+", "", cell.lower()) for cell in cells]
    places = {
        name: [index for index, heading in enumerate(plain) if re.fullmatch(pattern, heading)]
        for name, pattern in columns.items()
    }
    return {name: found for name, found in places.items() if found}


def _table(
    path: Path,
    delimiter: str,
    header: list[str],
    places: dict[str, list[int]],
    rows: list[tuple[int, list[str]]],
) -> Table:
    for name, found in places.items():
        if len(found) > 1:
            rivals = " and ".join(f"'{header[index].strip()}'" for index in found)
            raise TableError(f"{path}: {rivals} could each be the {name}; rename one")
    headings = {name: header[index] for name, [index] in places.items()}
    unused = [cell.strip() for cell in header if cell.strip() and cell not in headings.values()]
    table = Table(path, delimiter, headings, [], unused)
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        if (
            not any(cells)
            or re.match(r"#(\s|$)", cells[0])
            or cells == [cell.strip() for cell in header]
        ):
            continue
        if any(cells[len(header) :]):
            raise table.fault(
                line, f"more values than headings; put quotes around one with '{delimiter}'"
            )
        cells += [""] * (len(header) - len(cells))
        table.rows.append((line, {name: cells[index] for name, [index] in places.items()}))
    return table
