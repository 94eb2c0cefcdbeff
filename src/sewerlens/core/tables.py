"""Reads the CSV files that people export from spreadsheets and crawler software."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from sewerlens.core.errors import TableError
from sewerlens.core.text import narrowed, read_text

Unit = Literal["m", "ft"]
# A line number and its cells, by column name.
Row = tuple[int, dict[str, str]]

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_SURPLUS = "\0"
# Invisible in a spreadsheet, these would keep an id from matching its twin elsewhere.
_INVISIBLE = {0: None, 0xA0: " ", 0x200B: None}
# The accents that Windows' Western, Central European, Turkish and Baltic code pages agree on.
# Greek and Cyrillic would leave an id with no Latin letter.
_SURE_ID = re.compile(r"[\0-\x7f]*|(?=.*[a-zA-Z])[\0-\x7fÄÖÜÉÓäöüéóß°\u2013]*", re.DOTALL)
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), "m"),
    **dict.fromkeys(("ft", "feet", "foot", "'"), "ft"),
}


@dataclass(frozen=True)
class Table:
    """`headings` as the file spells them, and rows of (line number, cells), both by column name.

    `assumed_keys` are the columns of ids, if the file's code page had to be assumed.
    """

    path: Path
    delimiter: str
    headings: dict[str, str]
    rows: list[Row]
    unused: list[str]
    assumed_keys: Collection[str] = ()

    def fault(self, line: int, cause: str) -> TableError:
        """An error that names the place."""
        return TableError(f"{self.path}, line {line}: {cause}")

    def check(self, line: int, cells: dict[str, str]) -> None:
        """Refuse a row whose cells may be in the wrong columns, or whose ids may be misread."""
        if _SURPLUS in cells:
            raise self.fault(
                line, f"more values than headings; put quotes around one with '{self.delimiter}'"
            )
        for key in (cells.get(name, "") for name in self.assumed_keys):
            if not _SURE_ID.fullmatch(key):
                raise self.fault(
                    line,
                    f"the file is not Unicode, so '{key}' may be misread. If that is right, give "
                    "--encoding cp1252; if not, name its code page, such as cp1250 for Central "
                    "Europe, or save the file as UTF-8",
                )


def read_table(
    path: Path,
    columns: Mapping[str, str],
    required: Collection[str],
    encoding: str | None = None,
    keys: Collection[str] = (),
) -> Table:
    """Find the header, below any title, and the rows under it.

    Args:
        path: The file.
        columns: For each column's name, a pattern for its heading in lower case, with only letters
            and digits.
        required: The columns that it must have.
        encoding: Its code page, if it is not Unicode; by default Windows-1252.
        keys: The columns of ids. They must match another system's, so they are never guessed at.
    """
    table, rows = scan_table(path, columns, required, encoding, keys)
    for line, cells in rows:
        table.check(line, cells)
        table.rows.append((line, {name: cells[name] for name in table.headings}))
    return table


def scan_table(
    path: Path,
    columns: Mapping[str, str],
    required: Collection[str],
    encoding: str | None = None,
    keys: Collection[str] = (),
) -> tuple[Table, Iterator[Row]]:
    """As `read_table`, but the rows come one by one and have yet to pass `Table.check`.

    They also hold the unused columns' cells, under their headings.
    """
    text, is_assumed = read_text(path, TableError, encoding)
    text = text.translate(_INVISIBLE)
    for delimiter in _DELIMITERS:
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        try:
            for cells in reader:
                places = _find_columns(cells, columns)
                if all(name in places for name in required) and not _spans_columns(cells):
                    table = _table(path, delimiter, cells, places)
                    table = replace(table, assumed_keys=keys if is_assumed else ())
                    return table, _rows(table, cells, places, reader)
                if reader.line_num > _HEADER_WITHIN:
                    break
        except csv.Error:
            continue
    raise TableError(f"{path}: found no header row with the column(s) {' and '.join(required)}")


def parse_unit(text: str) -> Unit | None:
    """`m` or `ft`, however it is spelt; None if it is neither."""
    return _UNITS.get(narrowed(text).strip().lower().removesuffix("."))


def _spans_columns(cells: list[str]) -> bool:
    return len(cells) == 1 and any(delimiter in cells[0] for delimiter in _DELIMITERS)


def _find_columns(cells: list[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
    plain = [re.sub(r"[\W_]+", "", cell.lower()) for cell in cells]
    places = {
        name: [index for index, heading in enumerate(plain) if re.fullmatch(pattern, heading)]
        for name, pattern in columns.items()
    }
    return {name: found for name, found in places.items() if found}


def _table(path: Path, delimiter: str, header: list[str], places: dict[str, list[int]]) -> Table:
    for name, found in places.items():
        if len(found) > 1:
            rivals = " and ".join(f"'{header[index].strip()}'" for index in found)
            raise TableError(f"{path}: {rivals} could each be the {name}; rename one")
    headings = {name: header[index] for name, [index] in places.items()}
    unused = [cell.strip() for cell in header if cell.strip() and cell not in headings.values()]
    return Table(path, delimiter, headings, [], unused)


def _rows(
    table: Table, header: list[str], places: dict[str, list[int]], reader: Any
) -> Iterator[Row]:
    header = [cell.strip() for cell in header]
    names = {index: name for name, [index] in places.items()}
    keys = [names.get(index, heading) for index, heading in enumerate(header)]
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            # Dashes alone rule off the header, or stand for no unit below it.
            is_blank = not "".join(cells).strip("-")
            if is_blank or re.match(r"#(\s|$)", cells[0]) or cells == header:
                continue
            cells += [""] * (len(header) - len(cells))
            named = dict(zip(keys, cells, strict=False))
            # An unused heading may be spelt like a column's name.
            named.update((name, cells[index]) for index, name in names.items())
            if any(cells[len(header) :]):
                named[_SURPLUS] = ""
            yield reader.line_num, named
    except csv.Error as error:
        raise table.fault(reader.line_num, str(error)) from error
