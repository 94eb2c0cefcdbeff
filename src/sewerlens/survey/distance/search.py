"""Follows every number in a video that could be its counter, and looks again when that is lost."""

import math
from collections import deque

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels, decode
from sewerlens.survey.distance.choice import Series
from sewerlens.survey.distance.counter import NumberLine
from sewerlens.survey.distance.locate import find_number_lines, is_same_line
from sewerlens.survey.distance.ocr import Region

# Captions cover a counter for about three seconds.
_LOST_SECONDS = 4.0
_STUCK_RADII = 12.0
# Searching the whole picture costs as much as twenty readings, and many videos have no counter.
_FIRST_WAIT_SECONDS, _WAIT_GROWTH, _LONGEST_WAIT_SECONDS = 2.0, 3, 120.0
_BACKLOG_QUALITY = 95


class NumberSearch:
    """Give it a frame each second. With a `region`, only numbers there count, of any form."""

    def __init__(self, region: Region | None = None) -> None:
        self._region = region
        self._lines: list[NumberLine] = []
        # The frames since the counter last changed, for a line that is found only later.
        self._backlog: deque[tuple[float, bytes, float]] = deque(
            maxlen=round(_LONGEST_WAIT_SECONDS + _LOST_SECONDS)
        )
        self._searched_at = -math.inf
        self._wait = 0.0

    @property
    def numbers(self) -> list[Series]:
        """Each number's readings so far."""
        return [series for line in self._lines for series in line.numbers()]

    def add(self, time: float, pixels: Pixels, radii: float = 0.0, *, is_new: bool = False) -> None:
        """Take a frame, to which the picture is known to have travelled `radii` from the last.

        A scene that `is_new`, as after a title, is searched without waiting.
        """
        if is_new:
            self._wait = min(self._wait, _FIRST_WAIT_SECONDS)
        for line in self._lines:
            line.read(time, pixels, radii)
        if self._is_lost(time) and time - self._searched_at >= self._wait:
            self._search(time, pixels)
        counter = self._likeliest()
        if counter and counter.changed_at == time:
            self._backlog.clear()
            self._wait = 0.0
        elif radii or not counter or counter.read_at != time:  # Not while it merely stands.
            self._backlog.append((time, encode_pixels(pixels, _BACKLOG_QUALITY), radii))

    def finish(self) -> None:
        """Look once more, if the counter was lost at the end."""
        time = self._backlog[-1][0] if self._backlog else -math.inf
        if (
            time >= self._searched_at + _FIRST_WAIT_SECONDS
            and self._backlog
            and self._is_lost(time)
        ):
            self._search(time, decode(self._backlog.pop()[1]).pixels)

    def _likeliest(self) -> NumberLine | None:
        changed = (line for line in self._lines if line.changed_at is not None)
        return max(changed, key=lambda line: (line.evidence, line.changed_at), default=None)

    def _is_lost(self, time: float) -> bool:
        counter = self._likeliest()
        return (
            counter is None
            or time - counter.read_at > _LOST_SECONDS
            or counter.unchanged_radii > _STUCK_RADII
        )

    def _search(self, time: float, pixels: Pixels) -> None:
        self._searched_at = time
        self._wait = min(max(_FIRST_WAIT_SECONDS, _WAIT_GROWTH * self._wait), _LONGEST_WAIT_SECONDS)
        moved: list[NumberLine] = []
        for region in find_number_lines(pixels, self._region):
            known = next((at for at in self._lines if is_same_line(at.region, region)), None)
            if known is None:
                self._lines.append(known := NumberLine(region, any_form=bool(self._region)))
            elif not known.widen(region):
                continue
            moved.append(known)
        for then, jpeg, radii in self._backlog if moved else ():
            earlier = decode(jpeg).pixels
            for line in moved:
                line.read(then, earlier, radii)
        for line in moved:
            line.read(time, pixels, 0.0)
