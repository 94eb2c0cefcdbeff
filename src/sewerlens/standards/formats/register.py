"""The facts of pipes, from a table or from an exchange file that stands in for one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sewerlens.core.errors import TableError
from sewerlens.core.tables import Unit, parse_unit, read_table, scan_table
from sewerlens.standards.formats import csv_log
from sewerlens.standards.formats.choice import READERS, format_of
from sewerlens.standards.pipe_columns import FILE_COLUMN, KEYS, PIPE_COLUMNS, PipeColumns
from sewerlens.standards.pipes import PipeFacts


class KnownPipe(NamedTuple):
    """`unit` is that of the counter in its video. `line` is 0 for ISYBAU's master data."""

    pipe: PipeFacts
    video: str | None = None
    unit: Unit | None = None
    line: int = 0


@dataclass
class Register:
    """`is_sheet` if it was written for the surveys in hand, and is no record of others."""

    is_sheet: bool
    pipes: list[KnownPipe]
    doubts: list[str] = field(default_factory=list)
    crs: str | None = None


def is_exchange_file(path: Path, encoding: str | None = None) -> bool:
    """False for a sheet."""
    return format_of(path) != "csv" or csv_log.is_log(path, encoding)


def read_register(path: Path, encoding: str | None = None) -> Register:
    """What cannot be read is named in `doubts`."""
    if not is_exchange_file(path, encoding):
        return _read_sheet(path, encoding)
    log = READERS[format_of(path)](path, encoding)
    # The European formats are in metres whatever the counter showed, so only feet tell.
    pipes = [
        KnownPipe(run.pipe, run.video, "ft" if run.unit == "ft" else None, run.line)
        for run in log.inspections
    ]
    inspected = {known.pipe.id for known in pipes}
    pipes += (KnownPipe(pipe) for pipe in log.register if pipe.id not in inspected)
    if not pipes:
        raise TableError("\n".join(log.errors) or f"{path}: it describes no pipe")
    return Register(False, pipes, log.errors, log.crs)


def _read_sheet(path: Path, encoding: str | None) -> Register:
    columns = PIPE_COLUMNS | {"file": FILE_COLUMN, "unit": "units?"}
    try:
        scan_table(path, columns, ("file",), encoding)
        key = "file"
    except TableError:
        key = "id"
    table = read_table(path, columns, (key,), encoding, KEYS)
    facts, pipes = PipeColumns(table), []
    for line, cells in table.rows:
        unit = parse_unit(cells.get("unit", ""))
        pipe = facts.facts(line, cells, unit).with_known_direction()
        pipes.append(KnownPipe(pipe, cells.get("file") or None, unit, line))
    return Register(True, pipes, facts.doubts())
