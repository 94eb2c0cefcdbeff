"""Tells a file's format from its contents, and hands it to that format's reader or writer."""

import codecs
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from sewerlens.core.errors import ExchangeError
from sewerlens.standards.codes import unlisted
from sewerlens.standards.formats import (
    csv_log,
    en_text,
    isybau_reader,
    isybau_writer,
    pacp,
    ribx,
)
from sewerlens.standards.formats.writing import Tally
from sewerlens.standards.formats.xml_files import local_name, root_of
from sewerlens.standards.inspections import Log
from sewerlens.standards.spans import spans_of

READERS: dict[str, Callable[[Path, str | None], Log]] = {
    "isybau": isybau_reader.read,
    "ribx": ribx.read,
    "en13508": en_text.read,
    "pacp": pacp.read,
    "csv": csv_log.read,
}
WRITERS: dict[str, Callable[[Log, Path, Tally], None]] = {
    "isybau": isybau_writer.write,
    "ribx": ribx.write,
    "en13508": en_text.write,
    "pacp": pacp.write,
    "csv": csv_log.write,
}
_XML_ROOTS = {"Identifikation": "isybau", "DATA": "ribx"}
_MOST_NAMED = 12


def format_of(path: Path) -> str:
    """Whatever is in none of the others is taken for a CSV log."""
    try:
        if pacp.find_tables(path):
            return "pacp"
        if path.is_dir():
            raise ExchangeError(f"{path}: the folder holds no reports and no PACP tables")
        with path.open("rb") as file:
            start = file.read(4096).replace(b"\0", b"")
    except OSError as error:
        raise ExchangeError(f"{path}: {str(error.strerror).lower()}") from error
    start = start.lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16 + b" \t\r\n")
    if not start:
        raise ExchangeError(f"{path}: the file is empty")
    if start.startswith(b"<"):
        root = local_name(root_of(path).tag)
        if root not in _XML_ROOTS:
            raise ExchangeError(f"{path}, line 1: <{root}> starts neither ISYBAU nor RibX")
        return _XML_ROOTS[root]
    return "en13508" if re.search(rb"(?:^|[\r\n])#(?:A[1-6]|B0?1) *=", start) else "csv"


def read_exchange(path: Path, encoding: str | None = None) -> Log:
    """An exchange file of any format, with its codes checked against the standard's list."""
    log = READERS[format_of(path)](path, encoding)
    if not (log.inspections or log.errors or log.register):
        raise ExchangeError(f"{path}: it holds no inspection of a pipe")
    strange: Counter[str] = Counter()
    unpaired = 0
    for inspection in log.inspections:
        inspection.folder = path if path.is_dir() else path.parent
        unpaired += sum(span.is_open for span in spans_of(inspection.entries))
        for entry in inspection.entries:
            name = entry.code or entry.pacp or entry.label or "no code"
            if fault := unlisted(name, entry.char_1, entry.char_2):
                strange[fault] += 1
    if strange:
        log.notes.append(f"{path}: not in EN 13508-2's list, and kept as coded: {counted(strange)}")
    if unpaired:
        log.notes.append(f"{path}: {unpaired} continuous mark(s) have no partner")
    return log


def counted(counts: Counter[str], most: int | None = _MOST_NAMED) -> str:
    """Such as `BAB Y (3), BXA (1)`."""
    named = counts.most_common(most)
    rest = f" and {len(counts) - len(named)} more" if len(counts) > len(named) else ""
    return ", ".join(f"{name} ({count})" for name, count in named) + rest
