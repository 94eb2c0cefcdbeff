"""Reads the sheet that tells which pipe each file shows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath

from sewerlens.core.errors import TableError
from sewerlens.core.tables import Table, parse_unit, read_table
from sewerlens.standards.formats.register import KnownPipe, is_exchange_file, read_register
from sewerlens.standards.pipe_columns import FILE_COLUMN, KEYS, PIPE_COLUMNS, PipeColumns
from sewerlens.survey.archive.file_names import FileNames
from sewerlens.survey.distance.log import parse_seconds
from sewerlens.survey.records import PipeFacts, Unit

_COLUMNS = {
    "file": FILE_COLUMN,
    "run": r"run",
    "video_start": r"videostart(?:time)?",
    "unit": r"units?",
    "distance_log": r"(?:distance)?log(?:file)?",
    **PIPE_COLUMNS,
}


@dataclass(frozen=True)
class SheetRow:
    """What the sheet says of one run of one file.

    Attributes:
        pipe: Only the fields that were given to it replace what is known.
        start: Seconds into the video at which the run begins.
        columns: Those that the sheet has.
    """

    file: str
    line: int
    pipe: PipeFacts
    unit: Unit | None = None
    distance_log: Path | None = None
    run: int = 1
    start: float | None = None
    columns: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Sheet:
    """A sheet's rows; `unused` names the headings that mean nothing to SewerLens.

    `doubts` tell of the cells that could not be read.
    """

    path: Path
    rows: list[SheetRow]
    unused: list[str]
    doubts: list[str] = field(default_factory=list)

    def match(self, sources: list[Path]) -> tuple[dict[Path, list[SheetRow]], list[str]]:
        """Each source's rows, and notes on the sources, rows and columns that found no use."""
        matched = {source: rows for source in sources if (rows := self.rows_for(source))}
        owners: dict[str, Path] = {}
        for source, (row, *_) in matched.items():
            if (other := owners.setdefault(row.file, source)) != source:
                raise TableError(
                    f"{self.path}, line {row.line}: '{row.file}' could be {other} or {source}; "
                    "give each a row with its folder and suffix"
                )
        notes = [f"{self.path} has no row for {path}" for path in sources if path not in matched]
        if idle := [row.file for row in self.rows if row.file not in owners]:
            notes.append(f"{self.path}: {len(idle)} row(s) match no input, such as '{idle[0]}'")
        if self.unused:
            notes.append(f"{self.path}: columns not used: {', '.join(self.unused)}")
        return matched, notes + self.doubts

    def rows_for(self, source: Path) -> list[SheetRow]:
        """The row for each of the source's runs, in order."""
        files = self._names.matching(source)
        rows = [row for file in files for row in self._by_file[file]]
        if all(row.start is not None for row in rows):
            rows.sort(key=lambda row: row.start or 0)
            numbers = {start: at for at, start in enumerate({row.start: 0 for row in rows}, 1)}
            rows = [replace(row, run=numbers[row.start]) for row in rows]
        elif any(row.start is not None for row in rows):
            raise TableError(f"{self.path}: give every row for {source} its video_start, or none")
        if len(files) > 1 or len({row.run for row in rows}) < len(rows):
            lines = " and ".join(str(row.line) for row in rows)
            raise TableError(
                f"{self.path}: lines {lines} could each be {source}; "
                "if it shows several pipes, number them in a column 'run'"
            )
        return sorted(rows, key=lambda row: row.run)

    @cached_property
    def _by_file(self) -> dict[str, list[SheetRow]]:
        by_file = defaultdict(list)
        for row in self.rows:
            by_file[row.file].append(row)
        return by_file

    @cached_property
    def _names(self) -> FileNames:
        return FileNames(self._by_file)


def read_sheet(path: Path, encoding: str | None = None) -> Sheet:
    """Ids are kept as typed, since they must match another system's."""
    if path.exists() and is_exchange_file(path, encoding):
        return _from_exchange_file(path, encoding)
    table = read_table(path, _COLUMNS, required=("file",), encoding=encoding, keys=KEYS)
    pipes, columns = PipeColumns(table), frozenset(table.headings)
    rows = [_row(table, line, cells, pipes, columns) for line, cells in table.rows]
    return Sheet(path, rows, table.unused, pipes.doubts())


def _row(
    table: Table, line: int, cells: dict[str, str], pipes: PipeColumns, columns: frozenset[str]
) -> SheetRow:
    names: Sequence[str] = ("file", "unit", "distance_log", "run", "video_start")
    file, unit, log, run, start = (cells.get(name, "") for name in names)
    if not file:
        raise table.fault(line, "no file is named")
    if unit and not parse_unit(unit):
        raise table.fault(line, f"the unit '{unit}' is neither m nor ft")
    run = re.sub(r"[.,]0+$", "", run)
    if run and not (run.isdecimal() and int(run)):
        raise table.fault(
            line, f"the run '{run}' is not a number from 1; it counts a video's pipes"
        )
    try:
        seconds = parse_seconds(start) if start else None
    except ValueError as error:
        raise table.fault(line, str(error)) from error
    return SheetRow(
        file,
        line,
        pipes.facts(line, cells, parse_unit(unit)),
        parse_unit(unit),
        table.path.parent / log.replace("\\", "/") if log else None,
        int(run or 1),
        seconds,
        columns,
    )


def _from_exchange_file(path: Path, encoding: str | None) -> Sheet:
    """An inspection belongs to the video that it names, or else to one called after its pipe."""
    register = read_register(path, encoding)
    inspected = [known for known in register.pipes if known.line]
    by_file: dict[str, list[KnownPipe]] = defaultdict(list)
    for known in inspected or register.pipes:
        # Without its suffix, since videos get converted.
        if file := PureWindowsPath(known.video).stem if known.video else known.pipe.id:
            by_file[file].append(known)
    rows = []
    for file, group in by_file.items():
        facts = [known.pipe.model_dump(exclude_none=True) for known in group]
        if not group[0].video:  # It could show any of them, so only what they share is known.
            facts = [dict(set.intersection(*(set(each.items()) for each in facts)))]
        for run, (known, given) in enumerate(zip(group, facts, strict=False), 1):
            columns = frozenset((*given, *(["unit"] if known.unit else [])))
            rows.append(
                SheetRow(file, known.line, PipeFacts(**given), known.unit, run=run, columns=columns)
            )
    return Sheet(path, rows, [], register.doubts)
