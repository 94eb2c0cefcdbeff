"""EN 13508-2's own text format."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sewerlens.core.errors import ExchangeError, UsageError
from sewerlens.core.files import staged
from sewerlens.core.text import check_encoding, read_text
from sewerlens.standards.formats import en_fields
from sewerlens.standards.formats.en_fields import Values
from sewerlens.standards.formats.values import Fields, one_pipe
from sewerlens.standards.formats.writing import Tally, require
from sewerlens.standards.inspections import Inspection, Log

STANDARD = "EN 13508-2:2003+A1:2011"
_DIRECTIVE = re.compile(r"#(A[0-9]|B[0-9]*|C|Z)(?:\s*=(.*)|\W*)")
_DECLARED_ENCODING = re.compile(rb"#A1=([\w -]+)")
# The first column of a line must be one that can never begin with `#`.
_FIRST_HEADER_FIELD, _FIRST_COLUMN = "ABA", "I"


@dataclass
class _Section:
    """A line that starts with `#`, and those under it."""

    kind: str
    value: str
    line: int
    lines: list[str]


def read(path: Path, encoding: str | None = None) -> Log:
    """The file names its own encoding, separator and quote."""
    text = read_text(path, ExchangeError, encoding or _declared_encoding(path)).content
    log = Log("en13508")
    settings = {"A3": ",", "A5": '"'}
    block: list[_Section] = []
    for section in (*_sections(text), _Section("Z", "", 0, [])):
        # #Z may be missing, but then a header follows the rows, or comes again.
        kinds = {earlier.kind for earlier in block}
        if block and (section.kind == "Z" or (section.kind != "C" and kinds & {"C", section.kind})):
            _read_block(block, path, settings["A3"], settings["A5"], log)
            block = []
        if section.kind in settings and section.value:
            mark = section.value.strip(" ") or section.value[:1]
            if len(mark) != 1 or (section.kind == "A5" and mark == settings["A3"]):
                raise ExchangeError(
                    f"{path}, line {section.line}: #{section.kind} must be one character of its own"
                )
            settings[section.kind] = mark
        elif section.kind == "A2" and section.value.strip():
            log.language = section.value.strip()
        if section.kind[0] in "BC":
            block.append(section)
        elif stray := [n for n, line in enumerate(section.lines, 1) if line.strip(" \t\n\x1a,;")]:
            log.errors.append(
                f"{path}, line {section.line + stray[0]}: text outside any inspection was not read"
            )
    return log


def _declared_encoding(path: Path) -> str | None:
    with path.open("rb") as file:
        found = _DECLARED_ENCODING.search(file.read(200))
    try:
        name = check_encoding(found[1].decode()) if found else None
    except UsageError:
        return None
    # Programs that say Latin-1 write Windows' superset of it.
    return None if name in ("iso8859-1", "ascii") else name


def _sections(text: str) -> Iterator[_Section]:
    section = _Section("A0", "", 0, [])
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if found := _DIRECTIVE.fullmatch(line.rstrip("\n")):
            yield section
            section = _Section(found[1], found[2] or "", number, [])
        else:
            section.lines.append(line)
    yield section


def _read_block(block: list[_Section], path: Path, separator: str, quote: str, log: Log) -> None:
    header, errors = Fields({}, path, block[0].line + 1), len(log.errors)
    with one_pipe(log, header.rest, "AAA"):
        for section in (section for section in block if section.kind != "C"):
            found = list(_rows(section, path, separator, quote))
            if found[1:]:
                raise ExchangeError(f"{found[1].place}: #{section.kind} takes one line of values")
            header.rest.update(found[0].rest if found else {})
        if not header.rest:
            raise ExchangeError(f"{path}, line {block[0].line}: no #B01 says which pipe this is")
    if len(log.errors) > errors:
        return
    if "CAA" in header.rest and "AAA" not in header.rest:
        log.unread["inspections of manholes"] += 1
        return
    with one_pipe(log, header.rest, "AAA"):
        rows = (row for s in block if s.kind == "C" for row in _rows(s, path, separator, quote))
        log.inspections.append(en_fields.read_inspection(header, rows))


def _rows(section: _Section, path: Path, separator: str, quote: str) -> Iterator[Fields]:
    names = [name.strip().strip(quote).upper() for name in section.value.split(separator)]
    if wrong := [name for name in names if name and not re.fullmatch(r"[A-Z][A-Z0-9_]*", name)]:
        raise ExchangeError(f"{path}, line {section.line}: '{wrong[0][:40]}' is no field's name")
    reader = csv.reader(section.lines, delimiter=separator, quotechar=quote, strict=True)
    try:
        for cells in reader:
            line = section.line + reader.line_num
            cells = [cell.strip(" \t\x1a") for cell in cells]
            if any(cells[len(names) :]):
                raise ExchangeError(f"{path}, line {line}: more values than #{section.kind} names")
            if any(cells):
                pairs = zip(names, cells, strict=False)
                yield Fields({name: cell for name, cell in pairs if name and cell}, path, line)
    except csv.Error as error:
        line = section.line + reader.line_num
        raise ExchangeError(f"{path}, line {line}: wrong quoting: {error}") from error


def write(log: Log, path: Path, tally: Tally) -> None:
    """In Latin-1, which most readers assume, unless the text needs UTF-8."""
    keep = log.format in en_fields.FORMATS

    def block(inspection: Inspection) -> str:
        require(inspection, () if log.format == "en13508" else ("id",), distances=not keep)
        inspection = inspection.in_metres()
        header = en_fields.header_values(inspection, tally, keep)
        if log.format != "en13508" or "ABA" not in header:
            header["ABA"] = STANDARD
        rows = en_fields.row_values(inspection, tally, keep, ribx=False)
        return (
            _table("#B01", _FIRST_HEADER_FIELD, [header], tally)
            + _table("#C", _FIRST_COLUMN, rows, tally)
            + "#Z\r\n"
        )

    blocks = [text for _, text in tally.each(log, block)]
    is_latin = all(text.isascii() or max(text) <= "\xff" for text in blocks)
    encoding = "ISO-8859-1" if is_latin else "UTF-8"
    settings = (encoding, log.language, ",", ".", '"', "2010")
    with (
        staged(path) as draft,
        draft.open("w", encoding=encoding, errors="replace", newline="") as file,
    ):
        file.writelines(f"#A{number}={value}\r\n" for number, value in enumerate(settings, 1))
        file.writelines(blocks)


def _table(directive: str, first: str, rows: list[Values], tally: Tally) -> str:
    used = {name for row in rows for name, text in row.items() if text}
    nested = {name for name in used if not re.fullmatch(r"\w+", name)}
    tally.omit(nested)
    names = [first, *sorted((used - nested | ({"A"} if not rows else set())) - {first})]
    text = io.StringIO()
    # A line break in a value could start a line with `#`, and many readers go line by line.
    csv.writer(text).writerows(
        [" ".join((row.get(name) or "").splitlines()) for name in names] for row in rows
    )
    return f"{directive}={','.join(names)}\r\n{text.getvalue()}"
