"""The facts of pipes, from a table or from an exchange file that stands in for one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sewerlens.core.errors import ExchangeError, TableError
from sewerlens.core.tables import Unit, parse_unit
from sewerlens.standards.formats.choice import READERS, format_of
from sewerlens.standards.formats.csv_files import csv_rows
from sewerlens.standards.formats.pipe_columns import (
    PIPE_COLUMNS,
    PIPE_KEYS,
    PIPE_NUMBERS,
    VIDEO_COLUMN,
    read_pipe,
)
from sewerlens.standards.pipes import PipeFacts


class KnownPipe(NamedTuple):
    """`unit` is that of the counter in its video."""

    pipe: PipeFacts
    video: str | None = None
    unit: Unit | None = None


@dataclass
class Register:
    """`is_sheet` if it was written for the surveys in hand, and is no record of others."""

    is_sheet: bool
    pipes: list[KnownPipe] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    crs: str | None = None


def read_register(path: Path, encoding: str | None = None) -> Register:
    """A row or pipe that cannot be read is named in `errors`."""
    name = format_of(path)
    if name == "csv":
        return _read_table(path, encoding)
    log = READERS[name](path, encoding)
    # Only PACP says which unit the counter was in; the others are always in metres.
    pipes = [
        KnownPipe(i.pipe, i.video, i.unit if name == "pacp" else None) for i in log.inspections
    ]
    inspected = {known.pipe.id for known in pipes}
    pipes += (KnownPipe(pipe) for pipe in log.register if pipe.id not in inspected)
    return Register(False, pipes, log.errors, log.crs)


def _read_table(path: Path, encoding: str | None) -> Register:
    columns = PIPE_COLUMNS | {"video": VIDEO_COLUMN}
    register = Register(True)
    for key in ("pipe_id", "video"):
        try:
            rows = csv_rows(path, columns, (key,), encoding, PIPE_KEYS, PIPE_NUMBERS)
            break
        except TableError:
            if key == "video":
                raise
    for row in rows:
        try:
            row.check()
            unit = row.parsed("unit", parse_unit, "m or ft")
            register.pipes.append(KnownPipe(read_pipe(row, unit), row.text("video"), unit))
        except ExchangeError as error:
            register.errors.append(str(error))
    register.pipes = list(dict.fromkeys(register.pipes))
    return register
