"""Rows of CSV files, for the two formats that are tables."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from sewerlens.core.errors import ExchangeError, TableError
from sewerlens.core.numbers import decimal_mark, parse_number
from sewerlens.core.spreadsheet import restored, write_csv
from sewerlens.core.tables import Table, scan_table
from sewerlens.standards.formats.values import MAX_NUMBER, Fields

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,9}(?:\.[0-9]{1,2})?")
_NOTHING = frozenset(("-", "n/a", "na", "nan", "null", "none", "#n/a"))


class RowFields(Fields):
    """The cells of a row that are not empty."""

    def __init__(
        self, table: Table, line: int, cells: dict[str, str], mark_of: Callable[[str], str | None]
    ) -> None:
        values = {name: restored(text) for name, text in cells.items() if text and name}
        super().__init__(values, table.path, line)
        self.table, self._mark_of = table, mark_of
        self._fault: str | None = None
        try:
            table.check(line, cells)
        except TableError as error:
            self._fault = str(error)

    def check(self) -> None:
        """Refuse the row if its cells cannot be trusted."""
        if self._fault:
            raise ExchangeError(self._fault)

    def number(self, name: str) -> float | None:
        """Its column tells whether `1.250` has decimals or thousands."""
        text = self.rest.pop(name, None)
        if not text or text.lower() in _NOTHING:
            return None
        if _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        try:
            value = parse_number(text.removesuffix("%"), self._mark_of(name))
        except ValueError as error:
            raise self.fault(name, f"cannot be read: {error}") from error
        if abs(value) >= MAX_NUMBER:
            raise self.fault(name, f"is '{text[:40]}', which is too large")
        return value

    def fault(self, name: str, cause: str) -> ExchangeError:
        """An error that names the column as the file spells it."""
        return super().fault(self.table.headings.get(name, name).strip(), cause)


def csv_rows(
    path: Path,
    columns: Mapping[str, str],
    required: Collection[str],
    encoding: str | None,
    keys: Collection[str],
    numbers: Collection[str],
) -> tuple[Table, Iterator[RowFields]]:
    """`numbers` names the numeric columns. The other arguments are those of `read_table`."""
    table, rows = scan_table(path, columns, required, encoding, keys)

    @cache
    def spellings() -> dict[str, set[str]]:
        found: dict[str, set[str]] = {name: set() for name in numbers}
        for _, cells in scan_table(path, columns, required, encoding, keys)[1]:
            for name in found.keys() & cells.keys():
                found[name].add(re.sub(r"[a-zA-Z']+$", "", cells[name]))
        return found

    @cache
    def mark_of(name: str) -> str | None:
        others = (text for other, texts in spellings().items() if other != name for text in texts)
        return decimal_mark(spellings().get(name, ()), others, table.delimiter)

    return table, (RowFields(table, line, cells, mark_of) for line, cells in rows)


def plain_number(value: float) -> float:
    """A whole number without its `.0`."""
    return int(value) if value == int(value) else value


def write_rows(path: Path, columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
    """The rows' other keys become further columns."""
    names = list(dict.fromkeys(columns) | {name: None for row in rows for name in row})
    write_csv(path, names, ([row.get(name) for name in names] for row in rows))
