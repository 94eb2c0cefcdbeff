"""Reads a counter whose place is known, frame after frame."""

import cv2

from sewerlens.core.decoding import Array, Pixels
from sewerlens.survey.distance.locate import MIN_CONFIDENCE, CounterPlace
from sewerlens.survey.distance.ocr import read_line
from sewerlens.survey.distance.text import Figure, find_figures

# A changed digit moves some pixel by far more than this; compression noise does not.
_UNCHANGED_LEVELS = 24


class CounterReader:
    """Runs OCR on the counter's region alone, and only when that has changed."""

    def __init__(self, place: CounterPlace) -> None:
        self._place = place
        self._last_read: Array | None = None
        self._last_figure: Figure | None = None

    def __call__(self, pixels: Pixels) -> Figure | None:
        """What the counter shows, or None if it is covered or unclear."""
        x1, y1, x2, y2 = self._place.region
        crop = pixels[y1:y2, x1:x2]
        if not crop.size:
            return None
        smooth = cv2.blur(crop, (3, 3))
        last = self._last_read
        if (
            last is None
            or last.shape != smooth.shape
            or cv2.absdiff(last, smooth).max() > _UNCHANGED_LEVELS
        ):
            self._last_read, self._last_figure = smooth, self._read(crop)
        return self._last_figure

    def _read(self, crop: Array) -> Figure | None:
        text, confidence = read_line(crop)
        if confidence < MIN_CONFIDENCE:
            return None
        place, figures = self._place, find_figures(text)
        # A caption in the counter's place has another form: no unit, or other decimals.
        matching = [
            one for one in figures if one.unit and one.unit == (place.unit or one.unit)
        ] or [one for one in figures if not one.unit and place.decimals in (None, one.decimals)]
        return matching[0] if len(matching) == 1 else None
