"""Reads and writes the values that all formats share."""

import datetime
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sewerlens.core.errors import ExchangeError
from sewerlens.core.text import narrowed
from sewerlens.standards.code_list import FINISH_NODE, REMARK, START_NODE
from sewerlens.standards.inspections import MODEL_MARK, UNCODED_MARK, Entry, Log
from sewerlens.standards.materials import Vocabulary
from sewerlens.standards.pipes import DateOrder, parse_date

MAX_NUMBER = 1e9

_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,9}(?:[.,][0-9]*)?|[.,][0-9]+)")
_CLOCK_TIME = re.compile(r"(?:([0-9]{1,3}):)?([0-9]{1,3}):([0-5][0-9](?:[.,][0-9]+)?)")
_FLAGS = {
    **dict.fromkeys(("1", "-1", "a", "j", "y", "x", "yes", "true", "ja"), True),
    **dict.fromkeys(("0", "n", "no", "false", "nein"), False),
}


def parse_number(text: str) -> float | None:
    """With either decimal mark; None if it is no number."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def parse_clock_time(text: str) -> float | None:
    """The seconds in `h:mm:ss` or `m:ss`; None if it is neither."""
    found = _CLOCK_TIME.fullmatch(text)
    if not found:
        return None
    return int(found[1] or 0) * 3600 + int(found[2]) * 60 + float(found[3].replace(",", "."))


def parse_digit_time(text: str) -> float | None:
    """The seconds in `hhmmss`, which may have lost its leading zeros; None if it is not that."""
    return parse_clock_time(re.sub(r"^(\d\d)([0-5]\d)(\d\d)$", r"\1:\2:\3", text.zfill(6)))


def number_text(value: float | None) -> str | None:
    """To a thousandth, with no needless zeros and no exponent."""
    return None if value is None else f"{value:z.3f}".rstrip("0").removesuffix(".")


def clock_time_text(seconds: float, between: str = ":") -> str:
    """`hh:mm:ss`."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60:02}{between}{minutes % 60:02}{between}{rest:02}"


class Fields:
    """One row or element of a file. Reading a field takes it out, so `rest` is what is unknown.

    A field whose value the record cannot hold exactly stays in `rest` too.
    """

    def __init__(self, values: dict[str, str], path: Path, line: int) -> None:
        self.rest, self.path, self.line = values, path, line

    @property
    def place(self) -> str:
        """For messages."""
        return f"{self.path}, line {self.line}"

    def fault(self, name: str, cause: str) -> ExchangeError:
        """An error that names the place."""
        return ExchangeError(f"{self.place}: {name} {cause}")

    def text(self, name: str) -> str | None:
        """None if it is empty."""
        return self.rest.pop(name, None) or None

    def letters(self, name: str) -> str | None:
        """A code, in capitals."""
        return narrowed(self.rest.pop(name, "")).upper() or None

    def parsed(self, name: str, parse: Callable[[str], Any], wanted: str) -> Any:
        """`parse` gives None for a wrong value."""
        text = self.rest.pop(name, None)
        if not text:
            return None
        value = parse(narrowed(text))
        if value is None:
            raise self.fault(name, f"is '{text[:40]}', not {wanted}")
        return value

    def number(self, name: str) -> float | None:
        """With either decimal mark."""
        return self.parsed(name, parse_number, "a number")

    def size(self, name: str) -> float | None:
        """A pipe's length or diameter. Files write 0 where it is not known."""
        value = self.number(name)
        if value and value < 0:
            raise self.fault(name, f"is {value:g}, which is below zero")
        return value or None

    def whole(self, name: str, highest: int, wanted: str) -> int | None:
        """From 1 to `highest`, or None for 0."""
        value = self.number(name)
        if value and not (value.is_integer() and 0 < value <= highest):
            raise self.fault(name, f"is {value:g}, not {wanted}")
        return int(value) if value else None

    def flag(self, name: str) -> bool | None:
        """Yes or no, in any format's spelling."""
        return self.parsed(name, lambda text: _FLAGS.get(text.lower()), "yes or no")

    def date(self, name: str, order: DateOrder) -> datetime.date | None:
        """`order` is the custom where the format is used, for a date such as 03/04/2024."""
        return self.parsed(name, lambda text: parse_date(text, order), "a date")

    def clock(self, first: str, second: str) -> dict[str, int | None]:
        """`clock_from` and `clock_to`. German files write 00 for no position, and for 12."""
        given = self.rest.get(first)
        start, end = (self.whole(name, 12, "an hour from 1 to 12") for name in (first, second))
        if given and not start:
            self.rest[first] = given
            start = 12 if end else None
        return {"clock_from": start, "clock_to": end}

    def term(self, name: str, vocabulary: Vocabulary) -> Any:
        """The name that a code stands for."""
        code = self.rest.get(name, "").upper()
        meaning = vocabulary.names.get(code)
        if not code or vocabulary.codes.get(meaning or "") == code:
            self.rest.pop(name, None)
        return meaning

    def quantities(self, code: str | None, first: str, second: str) -> dict[str, Any]:
        """Numbers if they are, and else text. A node's name is always text."""
        values: dict[str, Any] = {}
        for position, name in (("1", first), ("2", second)):
            if text := self.rest.pop(name, None):
                is_name = position == "1" and code in (START_NODE, FINISH_NODE)
                if is_name or (value := parse_number(text)) is None:
                    values[f"text_{position}"] = text
                else:
                    values[f"quantity_{position}"] = value
        return values

    def entry(self, **values: Any) -> Entry:
        """An entry with `values`, whatever the marks in its note say, and the rest as `extra`."""
        if note := values.get("note"):
            if note.startswith(MODEL_MARK):
                note, values["review"] = note.removeprefix(MODEL_MARK).lstrip(), "unreviewed"
            if note.startswith(UNCODED_MARK) and values.get("code") == REMARK:
                note = note.removeprefix(UNCODED_MARK).lstrip()
                values["code"] = values["pacp"] = None
            values["note"] = note or None
        given = {name: value for name, value in values.items() if value is not None}
        return Entry(**given, extra=self.filled())

    def filled(self) -> dict[str, str]:
        """The rest, less the empty."""
        return {name: text for name, text in self.rest.items() if text}


@contextmanager
def one_pipe(log: Log, header: Mapping[str, str], id_field: str) -> Iterator[None]:
    """Records an error in the log, so that the other pipes go on."""
    name = header.get(id_field)
    try:
        yield
    except ExchangeError as error:
        log.refuse(error, name)
