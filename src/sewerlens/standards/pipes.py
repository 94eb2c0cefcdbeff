"""What is known of a pipe from outside its footage. It is never part of a survey's identity."""

import datetime
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal, Self

from sewerlens.core.manifest import Record
from sewerlens.core.text import narrowed

DateOrder = Literal["day first", "month first"]

METRES = {"m": 1.0, "ft": 0.3048}
MILLIMETRES_PER_INCH = 25.4
_DIRECTIONS = {
    **dict.fromkeys(("u", "us", "up", "upstream"), "upstream"),
    **dict.fromkeys(("d", "ds", "down", "downstream"), "downstream"),
}
_TIME_OF_DAY = re.compile(r"(?:T|,?\s+)\d{1,2}:\d\d.*$")
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
# A spreadsheet's count of days, from 1982 to 2064, with any time of day as its decimals.
_SERIAL_DATE = re.compile(r"([345]\d{4})(?:[.,]\d+)?")
_SERIAL_EPOCH = datetime.date(1899, 12, 30)


class PipeFacts(Record):
    """What asset systems join on and grade by.

    Attributes:
        date_text: The date as it was typed, if it could not be read for sure.
        diameter: In millimetres.
        length: In metres.
        upstream_x: The nodes' coordinates, in the user's own system.
    """

    id: str | None = None
    upstream_manhole: str | None = None
    downstream_manhole: str | None = None
    direction: str | None = None
    date: datetime.date | None = None
    date_text: str | None = None
    diameter: float | None = None
    length: float | None = None
    material: str | None = None
    sewer_use: str | None = None
    street: str | None = None
    inspector: str | None = None
    upstream_x: float | None = None
    upstream_y: float | None = None
    downstream_x: float | None = None
    downstream_y: float | None = None

    @property
    def date_shown(self) -> str | None:
        """The date for people to read."""
        return self.date.isoformat() if self.date else self.date_text

    def with_known_direction(self) -> Self:
        """A sheet keeps any word for it, but only two tell where distances count from."""
        return self.model_copy(update={"direction": parse_direction(self.direction or "")})


def possible_dates(text: str) -> dict[DateOrder, datetime.date]:
    """What the text means if days come first, and if months do. Most spellings mean one thing."""
    plain = _TIME_OF_DAY.sub("", narrowed(text).strip())
    spaced = re.sub(r"[-/.,\s]+", " ", plain).strip()
    sure = ("%Y %m %d", *_NAMED_MONTHS, *(["%Y%m%d"] if len(spaced) == 8 else []))
    day_first = ("%d %m %Y", "%d %m %y")
    # Nobody who writes the month first uses dots.
    month_first = day_first if "." in plain else ("%m %d %Y", "%m %d %y")
    dates: dict[DateOrder, datetime.date | None] = {
        "day first": _parse(spaced, sure + day_first),
        "month first": _parse(spaced, sure + month_first),
    }
    return {order: date for order, date in dates.items() if date}


def date_fields(text: str | None, order: DateOrder | None = None) -> dict[str, object]:
    """`date` if the text can only mean one, given any known `order`; or else `date_text`."""
    dates = {date for own, date in possible_dates(text or "").items() if order in (None, own)}
    date = dates.pop() if len(dates) == 1 else None
    return {"date": date, "date_text": None if date else text or None}


def serial_dates(column: Collection[str]) -> dict[str, datetime.date]:
    """What the cells mean that a spreadsheet has saved as its count of days.

    40324 could also be 4.03.24 without its marks, so one of them must be no such date.
    """
    days = {text: found[1] for text in column if (found := _SERIAL_DATE.fullmatch(narrowed(text)))}
    if all(possible_dates(f"{day[0]} {day[1:3]} {day[3:]}") for day in days.values()):
        return {}
    return {text: _SERIAL_EPOCH + datetime.timedelta(int(day)) for text, day in days.items()}


def _parse(text: str, forms: tuple[str, ...]) -> datetime.date | None:
    for form in forms:
        try:
            return datetime.datetime.strptime(text, form).date()
        except ValueError:
            continue
    return None


@lru_cache(maxsize=4096)
def parse_date(text: str, order: DateOrder) -> datetime.date | None:
    """`order` decides if it could be either of two. None if it is no date."""
    dates = possible_dates(text)
    return dates.get(order) or next(iter(dates.values()), None)


def parse_direction(text: str) -> str | None:
    """`upstream` or `downstream`, which is where the camera is heading; None if it is neither."""
    return _DIRECTIONS.get(narrowed(text).lower().replace("/", "").removesuffix("."))
