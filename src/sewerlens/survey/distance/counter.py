"""Reads a line of numbers whose place is known, frame after frame."""

import math
from collections import Counter

import cv2

from sewerlens.core.decoding import Array, Pixels
from sewerlens.survey.distance.choice import Series
from sewerlens.survey.distance.digits import DigitShapes
from sewerlens.survey.distance.ocr import MIN_CONFIDENCE, Character, Region, read_characters, spelt
from sewerlens.survey.distance.text import Figure, Form, find_figures

# Compression noise moves no pixel by more than this. A changed digit does, even grey on grey.
_UNCHANGED_LEVELS = 8
# A line that stays the same for this far, such as the pipe's length, is read only now and then.
_RESTING_RADII = 25.0
_REST_SECONDS = 10.0
# A line's box has a margin, into which the lines above and below may reach.
_TRIMS = (0.1, 0.0)
_CLEAR_CONFIDENCE = 0.93
# So many readings in a row may go by the digits' shapes, each changing by less than this.
_MOST_UNCHECKED, _LARGEST_STEP = 20, 2.0


class NumberLine:
    """Reads its region alone, and only when that has changed.

    Attributes:
        read_at: When it last showed a number.
        changed_at: When it last showed other numbers than before, if ever.
        unchanged_radii: The picture's travel since then.
        evidence: How much its latest numbers look like a counter.
    """

    def __init__(self, region: Region, *, any_form: bool = False) -> None:
        self.region = region
        self.read_at = -math.inf
        self.changed_at: float | None = None
        self.unchanged_radii = 0.0
        self.evidence = 0
        self._least_evidence = 0 if any_form else 1
        self._readings: dict[float, list[Figure]] = {}
        self._tried_at = -math.inf
        self._wins = dict.fromkeys(_TRIMS, 0)
        self._shapes, self._unchecked = DigitShapes(), 0
        self._last_crop: Array | None = None
        self._last_figures: list[Figure] = []
        self._last_values: list[float] = []

    def read(self, time: float, pixels: Pixels, radii: float = 0.0) -> None:
        """Note what the line shows, unless it is covered or unclear."""
        self.unchanged_radii += radii
        if self.unchanged_radii > _RESTING_RADII and 0 < time - self._tried_at < _REST_SECONDS:
            return
        self._tried_at = time
        if not (figures := self._figures_in(pixels)):
            return
        self._readings[time], self.read_at = figures, time
        values = [figure.value for figure in figures]
        if self._last_values and values != self._last_values:
            self.changed_at, self.unchanged_radii = time, 0.0
            self.evidence = max(figure.evidence for figure in figures)
        self._last_values = values

    def widen(self, region: Region) -> bool:
        """Take in another sighting of the line. True if it lay well outside the region."""
        x1, y1, x2, y2 = self.region
        if max(x1 - region[0], region[2] - x2) <= (y2 - y1) / 2:
            return False
        self.region = min(x1, region[0]), region[1], max(x2, region[2]), region[3]
        self.unchanged_radii = 0.0
        return True

    def numbers(self) -> list[Series]:
        """The readings of each number that the line usually holds."""
        forms = Counter(
            tuple(figure.form for figure in figures) for figures in self._readings.values()
        )
        usual = max(forms, key=forms.__getitem__, default=())
        numbers: list[Series] = [{} for _ in usual]
        for time, figures in sorted(self._readings.items()):
            for place, form in enumerate(usual):
                places = [at for at, other in enumerate(usual) if other == form]
                alike = [figure for figure in figures if figure.form == form]
                if not alike and len(usual) == 1:
                    alike = [figure for figure in figures if _is_but_for_unit(figure, form)]
                if len(alike) == len(places):
                    numbers[place][time] = alike[places.index(place)]
        return numbers

    def _figures_in(self, pixels: Pixels) -> list[Figure]:
        x1, y1, x2, y2 = self.region
        crop = pixels[y1:y2, x1:x2]
        if not crop.size:
            return []
        smooth, last = cv2.blur(crop, (3, 3)), self._last_crop
        if last is None or last.shape != smooth.shape:
            self._shapes = DigitShapes()
        elif cv2.absdiff(last, smooth).max() <= _UNCHANGED_LEVELS:
            return self._last_figures
        self._last_crop, self._last_figures = smooth, self._new_figures(crop)
        return self._last_figures

    def _new_figures(self, crop: Array) -> list[Figure]:
        """By the shapes of the digits where that leaves no doubt, and otherwise by OCR."""
        core = _trimmed(crop, _TRIMS[0])
        self._unchecked += 1
        if self._unchecked <= _MOST_UNCHECKED and (text := self._shapes.read(core)):
            figures = self._figures_of(text)
            if _follows_on(self._last_figures, figures):
                return figures
        self._unchecked = 0
        characters = self._clearest_reading(crop)
        text, confidence = spelt(characters)
        unsure = [at for at in characters if at.text.isdigit() and at.confidence < MIN_CONFIDENCE]
        # A digit that is just changing may be misread too slightly for any later check to notice.
        is_legible = confidence >= MIN_CONFIDENCE and not self._shapes.dispute(core, unsure)
        figures = self._figures_of(text) if is_legible else []
        if figures and not unsure:
            self._shapes.learn(core, characters)
        else:
            self._unchecked = _MOST_UNCHECKED  # The line may now say something else.
        return figures

    def _figures_of(self, text: str) -> list[Figure]:
        figures = find_figures(text, small_units=True)
        return [figure for figure in figures if figure.evidence >= self._least_evidence]

    def _clearest_reading(self, crop: Array) -> list[Character]:
        """With the margin that has served best, and if that is unclear, with the other too."""
        tried = {}
        for trim in sorted(_TRIMS, key=lambda trim: -self._wins[trim]):
            tried[trim] = read_characters(_trimmed(crop, trim))
            # Whether a wide gap holds a space is often in doubt, and changes no number.
            if spelt([at for at in tried[trim] if at.text != " "])[1] >= _CLEAR_CONFIDENCE:
                break
        best = max(tried, key=lambda trim: spelt(tried[trim])[1])
        self._wins[best] += len(tried) > 1
        return tried[best]


def _trimmed(crop: Array, share: float) -> Array:
    rows = round(share * len(crop))
    return crop[rows : len(crop) - rows]


def _follows_on(before: list[Figure], now: list[Figure]) -> bool:
    """After a jump, and near zero, a minus sign or a digit may have come in front."""
    return len(before) == len(now) > 0 and all(
        last == figure or abs(figure.value - last.value) < min(_LARGEST_STEP, abs(figure.value) / 2)
        for last, figure in zip(before, now, strict=True)
    )


def _is_but_for_unit(figure: Figure, form: Form) -> bool:
    """OCR misses a unit now and then. A caption in the counter's place has other decimals too."""
    unit, decimals = form
    return figure.decimals == decimals and None in (unit, figure.unit)
