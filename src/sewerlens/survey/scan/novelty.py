"""Measures how unlike the rest of its pipe each part of a frame is.

The pipe is cut into sections, and each is summed up by its most varied cells of trunk features.
A cell is ordinary if a good share of the other sections have its like, as they do of a joint.
That it comes up once or twice more, as on the way back, is not enough.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from sewerlens.core.decoding import Array
from sewerlens.survey.scan.artefacts import Detail, permanent_detail
from sewerlens.survey.scan.frames import ScannedFrame

# Two cells can be no farther apart than 2, and are seldom past the root of 2.
_LEVELS_FOR_EACH_UNIT = 180
_LONGEST_STEP_SECONDS = 2.0
_SHORTEST_STEP_SECONDS = 0.4
_SHORTEST_STEP_RADII = 0.5
_MOST_VIEWS_SUMMED_UP = 12
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class _View(NamedTuple):
    """A frame from a new place or in a new direction, and the pictures before and after it."""

    frame: ScannedFrame
    cells: Array
    detail: Detail
    neighbours: list[Detail]
    section: int


class _Section(NamedTuple):
    """Its most varied cells, and one of its pictures."""

    cells: Array
    detail: Detail


@dataclass
class NoveltyMeter:
    """Sets `novelty` in the frames that it is given, some time later. Its memory is bounded.

    A frame keeps None if the camera has not moved, or if too little pipe is in reach.

    Attributes:
        sections_ahead: How many later sections to wait for and compare with; 0 for a live camera.
        sections_behind: How many earlier ones to compare with.
        section_seconds: A section is this long a time of movement,
        section_radii: or this much advance, if the camera is fast.
        section_cells: How many cells sum up a section.
        ordinary_share: A cell's novelty is the distance within which this share of the sections
            have its like.
        fewest_sections: It takes this many to compare with, besides a frame's own and the two
            next to that.
    """

    sections_ahead: int = 9
    sections_behind: int = 9
    section_seconds: float = 7.0
    section_radii: float = 16.0
    section_cells: int = 96
    ordinary_share: float = 0.25
    fewest_sections: int = 2
    has_features: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._sections: dict[int, _Section] = {}
        self._open: list[_View] = []
        self._permanent: Array | None = None
        self._section, self._progress = 0, 0.0
        self._waiting: deque[_View] = deque()
        self._standing: Detail | None = None
        self._last_time = -math.inf
        self._seconds = self._radii = 0.0

    def add(self, frame: ScannedFrame, jpeg: bytes) -> list[ScannedFrame]:
        """Take the next inspected frame's features. Returns the frames that are now measured."""
        features, frame.features = frame.features, None
        if features is None:
            return []
        self.has_features = True
        self._seconds += frame.time - self._last_time
        self._radii += frame.advance or 0
        self._last_time = frame.time
        is_early = self._seconds < _SHORTEST_STEP_SECONDS
        has_advanced = abs(self._radii) >= _SHORTEST_STEP_RADII
        if is_early and not has_advanced:
            return []
        detail = Detail.of(jpeg)
        view = _View(frame, features, detail, [], self._section)
        if self._waiting:
            last = self._waiting[-1]
            if not (has_advanced or detail.has_moved_from(last.detail)):
                self._standing = detail
                return []
            last.neighbours.append(detail)
            view.neighbours.append(last.detail)
            # A caption that was typed during a stop may still be there as the camera sets off.
            if self._standing and detail.has_moved_from(self._standing):
                view.neighbours.append(self._standing)
        self._waiting.append(view)
        self._extend_section(view)
        ready = self._section - (self.sections_ahead + 1 if self.sections_ahead else 0)
        return self._measure_up_to(ready, keep=1)

    def finish(self) -> list[ScannedFrame]:
        """Measure the frames that still wait."""
        if self._open:
            self._close_section()
        if self._section < self.fewest_sections + 3:
            return []  # Only its ends could be measured.
        return self._measure_up_to(self._section, keep=0)

    def _extend_section(self, view: _View) -> None:
        self._open.append(view)
        seconds = min(self._seconds, _LONGEST_STEP_SECONDS)
        self._progress += max(seconds / self.section_seconds, abs(self._radii) / self.section_radii)
        self._seconds, self._radii, self._standing = 0.0, 0.0, None
        if self._progress >= 1:
            self._close_section()

    def _close_section(self) -> None:
        views = self._open[:: math.ceil(len(self._open) / _MOST_VIEWS_SUMMED_UP)]
        cells = np.concatenate([_unit_rows(view.cells) for view in views])
        summary = _Section(_most_varied(cells, self.section_cells), views[-1].detail)
        self._sections[self._section] = summary
        self._sections.pop(self._section - self.sections_ahead - self.sections_behind - 1, None)
        self._section, self._progress = self._section + 1, 0.0
        self._open, self._permanent = [], None

    def _measure_up_to(self, section: int, keep: int) -> list[ScannedFrame]:
        """The last `keep` views wait for the next, which shows what in them is fixed."""
        measured = []
        while len(self._waiting) > keep and self._waiting[0].section <= section:
            view = self._waiting.popleft()
            others = [
                summary.cells
                for number, summary in self._sections.items()
                if abs(number - view.section) > 1
            ]
            if len(others) >= self.fewest_sections:
                view.frame.novelty = self._novelty(view, others)
                measured.append(view.frame)
        return measured

    def _novelty(self, view: _View, others: list[Array]) -> Array:
        rows, columns, _ = view.cells.shape
        cells = np.ascontiguousarray(_unit_rows(view.cells).T)
        likeness = np.sort([(summary @ cells).max(axis=0) for summary in others], axis=0)
        cosines = likeness[-math.ceil(self.ordinary_share * len(others))].reshape(rows, columns)
        levels = _LEVELS_FOR_EACH_UNIT * np.sqrt(np.maximum(2 - 2 * cosines, 0))
        if self._permanent is None:
            self._permanent = permanent_detail([part.detail for part in self._sections.values()])
        mask = view.detail.artefacts(view.neighbours, self._permanent).astype(np.float32)
        # A cell also sees some of the four next to it.
        covered = (
            cv2.dilate(cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_AREA), _CROSS) > 0
        )
        return np.where(covered, 0, levels.round().clip(1, 255)).astype(np.uint8)


def _unit_rows(grid: Array) -> Array:
    cells = grid.reshape(-1, grid.shape[2]).astype(np.float32)
    return cells / np.maximum(np.linalg.norm(cells, axis=1, keepdims=True), 1)


def _most_varied(cells: Array, count: int) -> Array:
    """Each next cell is the one least like those taken, so that a rare joint gets its share."""
    taken = [0]
    likeness = cells @ cells[0]
    while len(taken) < count:
        taken.append(int(likeness.argmin()))
        np.maximum(likeness, cells @ cells[taken[-1]], out=likeness)
    return cells[taken]
