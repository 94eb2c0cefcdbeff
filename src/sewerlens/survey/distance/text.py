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
_NUMBER = re.compile(r"(?<![\d.,])(?P<whole>\d+)(?:\s?[.,]\s?(?P<decimals>\d+))?(?![.,]?\d)")
_UNIT = re.compile(
    r"\s*(?:(?P<m>m|mtrs?|meters?|metres?|米)|(?P<ft>ft|feet|f|'))(?![a-z\d]|\.?\s*/)"
)
_OTHER_MEASURE = re.compile(
    r"""[a-z]|\s*(?:[%°"/:]|(?:mm|cm|m/|ft/|in|fpm|mpm|psi|bar|deg|v|x|c|[ap]m)\b)"""
)
# A dash with space after it, in the middle of a line, only separates two items.
_MINUS = re.compile(r"(?:^\s*|[:=]\s*)-\s*$|(?:^|[^\d])-$")
_OTHER_LABEL = re.compile(
    r"(?:length|total|dia\w*|dn|size|depth|height|width|speed|tilt|incl\w*|slope|grade|zoom|temp\w*"
    r"|press\w*|lat|lon|länge|longueur|ø|mh|ver\w*)\W*$"
)
_DISTANCE_LABEL = re.compile(
    r"(?:dist\w*|lc\d?|pos\w*|counter|footage|chainage|station|\bd|距离)\W*$"
)
_MAX_WHOLE_DIGITS = 5
_MAX_DECIMALS = 3


class Figure(NamedTuple):
    """A number that may be a distance; `labelled` if a word such as "Dist" comes before it."""

    value: float
    decimals: int
    unit: Unit | None
    labelled: bool

    @property
    def evidence(self) -> int:
        """How much it looks like a counter; 0 for a bare whole number, such as a manhole's."""
        return 3 * bool(self.unit) + 2 * self.labelled + bool(self.decimals)


def find_figures(text: str) -> list[Figure]:
    """Every number in one line that is not plainly something else."""
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub("[\u2010-\u2015\u2212]", "-", text).replace("\u2019", "'")
    text = re.sub(
        r"(?<=[\d.,])o+(?![a-ln-z'])|(?<![a-z])o+(?=[\d.,]\d)", lambda o: "0" * len(o[0]), text
    )
    text = _FEET_AND_INCHES.sub(lambda both: f"{int(both[1]) + int(both[2]) / 12:.2f} ft", text)
    text = _DATE_OR_CLOCK.sub(" # ", text)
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
        named: Unit | None = None if unit is None else "m" if unit["m"] else "ft"
        figures.append(Figure(value + 0.0, len(decimals), named, labelled))
    return figures
