"""Notices text that appears over the picture and stays, without reading anything.

Overlay text has hard upright edges, close together in a row, that are in the same pixels from one
frame to the next. A pipe's wall seldom has all three.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sewerlens.core.decoding import Array, Pixels
from sewerlens.survey.records.operator_log import Region

# Sizes are in pixels of a picture that is at most this wide, as PAL is in its display shape.
_WIDTH = 768
# Levels between a pixel's neighbours: an edge is hard above the first, and gone below the second.
_HARD, _SOFT = 70, 35
_HEIGHTS = (7, 48)
_LETTER_GAP = 17
_LEAST_IN_ROW, _LEAST_DENSITY = 10, 0.12
# Widths in heights: two letters, and a short word.
_WORD, _LINE = 1.0, 2.5
_STEADY_SHARE = 0.6
_REMAINING_SHARE = 0.7
_PARAGRAPH_GAP = 3.0
_WRITING_SECONDS = 1.5


@dataclass(frozen=True, eq=False)
class _Row:
    """A word or a line. `edges` [H, W] are those in its region: 1 where light begins, 2 ends."""

    region: Region
    edges: Array

    @property
    def height(self) -> int:
        return self.region[3] - self.region[1]

    @property
    def is_line(self) -> bool:
        return self.region[2] - self.region[0] >= _LINE * self.height

    def within(self, picture: Array) -> Array:
        x1, y1, x2, y2 = self.region
        return picture[y1:y2, x1:x2]


@dataclass(eq=False)
class Overlay:
    """Rows of text that appeared together.

    Attributes:
        start_time: Of the last frame without it.
        time: Of a frame that shows it.
        end_time: Of the first frame without it, or else of the latest.
        top: With `bottom`, the band of the frame that holds it. That has the frame's whole width,
            since part of a line may be too faint to have counted.
        places: Its rows' regions, in the frame's own pixels.
    """

    start_time: float
    time: float
    end_time: float
    top: int
    bottom: int
    places: Sequence[Sequence[float]] = ()
    rows: Sequence[_Row] = ()

    def covers(self, line: Region) -> bool:
        """Whether its rows make up a good part of that line."""
        x1, y1, x2, y2 = line
        widths = (
            max(0, min(x2, right) - max(x1, left))
            for left, top, right, bottom in self.places
            if y1 < (top + bottom) / 2 < y2
        )
        return sum(widths) >= (x2 - x1) / 2

    def lies_in(self, lines: Sequence[Region]) -> bool:
        """Whether each of its rows that is long enough for a word is in one of those lines."""
        return all(
            any(
                y1 < (top + bottom) / 2 < y2
                and bottom - top <= y2 - y1
                and max(x1 - left, right - x2) < bottom - top
                for x1, y1, x2, y2 in lines
            )
            for (left, top, right, bottom), row in zip(self.places, self.rows, strict=True)
            if row.is_line
        )


class OverlayWatch:
    """Give it a frame for each second, in order."""

    def __init__(self) -> None:
        self._shown: list[Overlay] = []
        self._last_edges: Array | None = None
        self._times = [0.0, 0.0]

    def look(self, time: float, pixels: Pixels) -> list[Overlay]:
        """What is in this frame and the one before it, and was not there earlier."""
        scale = min(1.0, _WIDTH / pixels.shape[1])
        hard, soft = _edges(pixels, scale)
        last, self._last_edges = self._last_edges, soft
        before, self._times = self._times[0], [self._times[1], time]
        for overlay in self._shown:
            overlay.end_time = time
        if last is None or last.shape != soft.shape:
            self._shown = []
            return []
        # If one row changes, those that remain count as new, so a caption is always read whole.
        self._shown = [
            overlay for overlay in self._shown if all(_remains(row, soft) for row in overlay.rows)
        ]
        for row in (row for overlay in self._shown for row in overlay.rows):
            row.within(hard)[:] = 0
        new = _rows(hard, last)
        # Some recorders write a caption line by line.
        young = [
            row
            for shown in self._shown
            if time - shown.time < _WRITING_SECONDS
            for row in shown.rows
        ]
        appeared = [
            _overlay(rows, (before, time), scale, pixels)
            for rows in _paragraphs(new + young)
            if any(row.is_line and row in new for row in rows)
        ]
        self._shown += appeared
        return appeared


def _edges(pixels: Pixels, scale: float) -> tuple[Array, Array]:
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    if scale < 1:
        size = round(scale * grey.shape[1]), round(scale * grey.shape[0])
        # Averaging is quick only by a whole factor.
        if (factor := int(1 / scale)) > 1:
            grey = cv2.resize(grey, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)
        grey = cv2.resize(grey, size)
    steps = cv2.Sobel(grey, cv2.CV_8U, 1, 0, ksize=1, scale=0.5, delta=128)
    return _marked(steps, _HARD // 2), _marked(steps, _SOFT // 2)


def _marked(steps: Array, least: int) -> Array:
    rising = cv2.threshold(steps, 128 + least, 1, cv2.THRESH_BINARY)[1]
    return cv2.bitwise_or(rising, cv2.threshold(steps, 127 - least, 2, cv2.THRESH_BINARY_INV)[1])


def _remains(row: _Row, soft: Array) -> bool:
    kept = np.count_nonzero(row.edges & row.within(soft))
    return kept >= _REMAINING_SHARE * np.count_nonzero(row.edges)


def _rows(hard: Array, last: Array) -> list[_Row]:
    steady: Array = hard & last
    # Most rows of pixels have too few edges for a word. Leaving them out saves most of the work.
    is_busy = cv2.reduce(steady, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0] >= _LEAST_IN_ROW
    if not len(kept := np.flatnonzero(np.convolve(is_busy, np.ones(5), "same"))):
        return []
    joined = cv2.morphologyEx(steady[kept], cv2.MORPH_CLOSE, np.ones((1, _LETTER_GAP), np.uint8))
    # Parts the lines where a letter's tail or a crack touches the next.
    joined = cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.ones((3, _LETTER_GAP), np.uint8))
    rows = []
    for outline in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        y = int(kept[y])
        edges = steady[y : y + height, x : x + width]
        row, count = _Row((x, y, x + width, y + height), edges.copy()), np.count_nonzero(edges)
        if (
            _HEIGHTS[0] <= height <= _HEIGHTS[1]
            and width >= _WORD * height
            and count >= _LEAST_DENSITY * edges.size
            and count >= _STEADY_SHARE * np.count_nonzero(row.within(hard))
        ):
            rows.append(row)
    return rows


def _paragraphs(rows: list[_Row]) -> list[list[_Row]]:
    paragraphs: list[list[_Row]] = []
    reach = -np.inf
    for row in sorted(rows, key=lambda row: row.region[1]):
        if row.region[1] > reach:
            paragraphs.append([])
        paragraphs[-1].append(row)
        reach = max(reach, row.region[3] + _PARAGRAPH_GAP * row.height)
    return paragraphs


def _overlay(rows: list[_Row], times: tuple[float, float], scale: float, pixels: Pixels) -> Overlay:
    corners = np.array([row.region for row in rows]) / scale
    height = float(np.median([row.height for row in rows if row.is_line])) / scale
    top, bottom = corners[:, 1].min() - height, corners[:, 3].max() + height
    band = max(0, round(top)), min(len(pixels), round(bottom))
    return Overlay(*times, times[1], *band, corners.tolist(), rows)
