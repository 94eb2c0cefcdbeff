"""Reads a line's digits by their shapes, once OCR has read all ten of them in that line.

An overlay draws each digit the same way every time, whatever its font. The mean of a digit's
sightings is free of the pipe behind it, and matching those means costs a tenth of OCR.
"""

import re
from collections.abc import Sequence
from string import digits

import cv2
import numpy as np

from sewerlens.core.decoding import Array
from sewerlens.survey.distance.ocr import Character, spelt

# Lines are brought to this many rows, and lengths here are in those pixels.
_ROWS, _WIDTH = 32, 18
_DETAIL = 2.0
# OCR places a character only roughly.
_SLACK = 5
_LEAST_SIGHTINGS = 2
# Correlations: of the best digit, and its lead over the next.
_LEAST_MATCH, _LEAST_LEAD = 0.65, 0.07


class DigitShapes:
    """Those of one line of one video. Give it BGR pictures of the line, all of one size."""

    def __init__(self) -> None:
        self._sums: dict[str, Array] = {}
        self._sightings = dict.fromkeys(digits, 0)
        self._text = ""
        self._places: list[int] = []
        self._is_settled = False

    def learn(self, crop: Array, characters: Sequence[Character]) -> None:
        """Take OCR's clear reading of the picture."""
        text, line = spelt(characters)[0], _detail(crop)
        # A sign or digit that OCR has missed just once must not be missed from then on.
        self._is_settled = _layout(text) == _layout(self._text)
        self._text, self._places = text, []
        for digit, _, x in characters:
            if digit in self._sightings:
                left = _left_of(x, crop)
                self._places.append(left)
                if digit in self._sums:
                    left += int(self._matches(line, digit, left).argmax()) - _SLACK
                self._sums[digit] = self._sums.get(digit, 0) + line[:, left : left + _WIDTH]
                self._sightings[digit] += 1

    def read(self, crop: Array) -> str | None:
        """OCR's last text with the digits that are now in their places, unless one is in doubt."""
        if not (self._is_settled and self._are_known()):
            return None
        line, found = _detail(crop), []
        for left in self._places:
            *_, (second, _), (best, digit) = self._ranked(line, left)
            if best < _LEAST_MATCH or best - second < _LEAST_LEAD:
                return None
            found.append(digit)
        return re.sub("[0-9]", lambda _: found.pop(0), self._text)

    def dispute(self, crop: Array, characters: Sequence[Character]) -> bool:
        """Whether one of these digits from OCR looks more like another."""
        if not (characters and self._are_known()):
            return False
        line = _detail(crop)
        return any(self._ranked(line, _left_of(x, crop))[-1][1] != at for at, _, x in characters)

    def _are_known(self) -> bool:
        return min(self._sightings.values()) >= _LEAST_SIGHTINGS

    def _ranked(self, line: Array, left: int) -> list[tuple[float, str]]:
        return sorted((self._matches(line, digit, left).max(), digit) for digit in digits)

    def _matches(self, line: Array, digit: str, left: int) -> Array:
        around = line[:, left - _SLACK : left + _WIDTH + _SLACK]
        return cv2.matchTemplate(around, self._sums[digit], cv2.TM_CCOEFF_NORMED)


def _left_of(x: float, crop: Array) -> int:
    """Where in the `_detail` a character at that column of the crop begins."""
    return _ROWS + round(min(x, crop.shape[1]) * _ROWS / len(crop) - _WIDTH / 2)


def _detail(crop: Array) -> Array:
    """Without the background's slow changes, and with a margin of `_ROWS` at both ends."""
    size = round(crop.shape[1] * _ROWS / len(crop)), _ROWS
    grey = cv2.resize(
        cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA
    ).astype(np.float32)
    return np.pad(grey - cv2.GaussianBlur(grey, (0, 0), _DETAIL), [(0, 0), (_ROWS, _ROWS)])


def _layout(text: str) -> str:
    return re.sub("[0-9]", "0", "".join(text.split()))
