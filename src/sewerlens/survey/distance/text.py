"""Picks distances out of overlay text, among dates, clocks, manhole numbers and captions."""

import re
import unicodedata
from typing import NamedTuple

from sewerlens.survey.records import Unit

_DATE_OR_CLOCK = re.compile(
    r"\d{1,4}([./-])\d{1,2}\1\d{2,4}|(?<![a-z\d])\d{1,2}:\d\d[:.]\d\d(?:[.,]\d+)?(?!\s*(?:m|ft)\b)"
    r"|(?<![a-z\d])\d{1,2}:\d\d(?![\d.,])"
)
_FEET_AND_INCHES = re.compile(r"""(\d+)\s*(?:'|ft\.?)\s*-?\s*(\d{1,2})\s*(?:"|''|in\b)""")
# "1 234.5", "1,234.5" and "1.234,5". After a word such as "MH", the first digit is a name.
_THOUSANDS = re.compile(
    r"(?:^|(?<=[^\w\s.,])|(?<=[^\w.,]\s)|(?<=dist\s)|(?<=distance\s))(\s*\d)\s(?=\d{3}[.,]\d|\d{3}\s*(?:m|ft)\b)"
    r"|(?<![\d.,])(\d{1,2})(?:[,']\s?(?=\d{3}\.\d)|[.']\s?(?=\d{3},\d))"
)
# A surveyor's station: "STA 1+23.4" is 123.4.
_STATION = re.compile(r"(?:\b(?:sta|stn|ch)\.?\s*:?\s*|(?<![\w.,]))(\d{1,3})\+(?=\d{2,3}(?!\d))")
# "12.3 / 45.0 m": the second is the pipe's length.
_OF_TOTAL = re.compile(r"(?<=\d)(\s*(?:m|ft|'))?\s*(?:/|of)\s*\d+(?:[.,]\d+)?(\s*(?:m|ft)\b|')?")
_SMALL_UNIT = re.compile(r"(?<![\d.,])(\d{1,7})(?:[.,]\d)?\s*(cm|mm)\b(?!\s*/)")
_NUMBER = re.compile(r"(?<![\d.,])(?P<whole>\d+)(?:\s?[.,]\s?(?P<decimals>\d+))?(?![.,]?\d)")
_UNIT = re.compile(
    r"\s*(?:(?P<m>m|mtrs?|meters?|metres?|米)|(?P<ft>ft|feet|f|'))(?![a-z\d]|\.?\s*/)"
)
_OTHER_MEASURE = re.compile(
    r"""[a-z]|\s*(?:[%°"/:+]|(?:mm|cm|m/|ft/|in|fpm|mpm|psi|bar|deg|v|x|c|[ap]m)\b)"""
)
# A dash with space after it, in the middle of a line, only separates two items.
_MINUS = re.compile(r"(?:^\s*|[:=]\s*)-\s*$|(?:^|[^\d])-$")
_OTHER_LABEL = re.compile(
    r"(?:length|total|dia\w*|dn|size|depth|height|width|speed|tilt|incl\w*|slope|grade|zoom|temp\w*"
    r"|press\w*|lat|lon|länge|longueur|ø|mh|ver\w*|pitch|roll|pan|yaw|angle|neig\w*|remain\w*|\brem"
    r"|\brest\w*|to\s?go)\W*$"
)
_DISTANCE_LABEL = re.compile(
    r"(?:dist\w*|lc\d?|pos\w*|counter|footage|chainage|station|\bd|距离)\W*$"
)
_WORD = re.compile(r"[^\W\d]{3}\W*$")
_MAX_WHOLE_DIGITS = 5
_MAX_DECIMALS = 3


# A number's unit, and its decimals.
Form = tuple[Unit | None, int]


class Figure(NamedTuple):
    """A possible distance: `labelled` by a word such as "Dist", or `named` otherwise."""

    value: float
    decimals: int
    unit: Unit | None
    labelled: bool
    named: bool = False

    @property
    def form(self) -> Form:
        """What stays the same as a counter runs."""
        return self.unit, self.decimals

    @property
    def evidence(self) -> int:
        """How much it looks like a counter; 0 for a bare whole number, such as a manhole's."""
        return 3 * bool(self.unit) + 2 * self.labelled + bool(self.decimals)


def find_figures(text: str, *, small_units: bool = False) -> list[Figure]:
    """Every number in one line that is not plainly something else.

    With `small_units`, centimetres and millimetres are given as metres. Unless such a number is
    seen to change, it is more likely a diameter.
    """
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub("[\u2010-\u2015\u2212]", "-", text).replace("\u2019", "'")
    text = re.sub(
        r"(?<=[\d.,])o+(?![a-ln-z'])|(?<![a-z])o+(?=[\d.,]\d)", lambda o: "0" * len(o[0]), text
    )
    text = _FEET_AND_INCHES.sub(lambda both: f"{int(both[1]) + int(both[2]) / 12:.2f} ft", text)
    text = _DATE_OR_CLOCK.sub(" # ", text)
    text = _THOUSANDS.sub(lambda lead: lead[1] or lead[2], text)
    text = _STATION.sub(r" station \1", text)
    text = _OF_TOTAL.sub(_without_total, text)
    if small_units:
        text = _SMALL_UNIT.sub(_in_metres, text)
    figures = []
    for number in _NUMBER.finditer(text):
        before, after = text[: number.start()], text[number.end() :]
        whole, decimals = number["whole"], number["decimals"] or ""
        unit = _UNIT.match(after)
        labelled = bool(_DISTANCE_LABEL.search(before))
        in_a_name = not unit and not labelled and re.search(r"[a-z]-?$", before)
        if (
            in_a_name
            or (not unit and _OTHER_MEASURE.match(after))
            or _OTHER_LABEL.search(before)
            or len(whole) > _MAX_WHOLE_DIGITS
            or len(decimals) > _MAX_DECIMALS
        ):
            continue
        value = float(f"{whole}.{decimals}") * (-1 if _MINUS.search(before) else 1)
        # A lone F is feet on some counters, but after a whole number it is as likely a temperature.
        if unit and unit[0].strip() == "f" and not decimals:
            continue
        shown: Unit | None = None if unit is None else "m" if unit["m"] else "ft"
        named = not labelled and bool(_WORD.search(before))
        figures.append(Figure(value + 0.0, len(decimals), shown, labelled, named))
    return figures


def _without_total(match: re.Match[str]) -> str:
    unit = match[1] or match[2]
    # With neither a unit nor decimals, it is as likely a date or a page number.
    return f"{unit or ''} # " if unit or "." in match[0] or "," in match[0] else match[0]


def _in_metres(match: re.Match[str]) -> str:
    decimals = 2 if match[2] == "cm" else 3
    return f"{int(match[1]) / 10**decimals:.{decimals}f} m"
