"""Keeps the footage around detections during the scan, so that no video is decoded twice."""

import bisect
import math
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import decode
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.video.reader import PREVIEW_REACH_SECONDS, Preview, TimedFrame

SECONDS_BEFORE, SECONDS_AFTER = PREVIEW_REACH_SECONDS, 1.5

_PREVIEW_QUALITY = 85

_Place = tuple[int, int]


class FrameCache:
    """Which frame is best is known only at the end, so every likely one waits in a scratch file."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._reading = threading.Lock()  # Clips are made on several threads.
        self._frames: dict[float, _Place] = {}
        self._previews: list[tuple[float, _Place]] = []
        self._recent: deque[Preview] = deque()
        self._keep_until = -math.inf

    def add(self, sample: ScannedFrame, jpeg: bytes, previews: Iterable[Preview]) -> None:
        """Take an inspected frame, and the previews that led up to it."""
        self._recent.extend(previews)
        self._keep_recent()
        while self._recent and self._recent[0].time < sample.time - SECONDS_BEFORE:
            self._recent.popleft()
        if any(seen.strong for seen in sample.seen):
            self._frames[sample.time] = self._write(jpeg)
            self._keep_until = sample.time + SECONDS_AFTER
            self._keep_recent()

    def frame(self, time: float) -> bytes:
        """The JPEG of a frame that had a strong detection."""
        return self._read(self._frames[time])

    def around(self, time: float) -> Iterator[TimedFrame]:
        """The previews from shortly before such a frame until shortly after."""
        first, last = (
            bisect.bisect_left(self._previews, edge, key=lambda entry: entry[0])
            for edge in (time - SECONDS_BEFORE, time + SECONDS_AFTER)
        )
        for at, place in self._previews[first:last]:
            yield TimedFrame(at, decode(self._read(place)).pixels)

    def _keep_recent(self) -> None:
        while self._recent and self._recent[0].time <= self._keep_until:
            preview = self._recent.popleft()
            jpeg = encode_pixels(preview.pixels(), _PREVIEW_QUALITY)
            self._previews.append((preview.time, self._write(jpeg)))

    def _write(self, data: bytes) -> _Place:
        return self._scratch.seek(0, 2), self._scratch.write(data)

    def _read(self, place: _Place) -> bytes:
        with self._reading:
            self._scratch.seek(place[0])
            return self._scratch.read(place[1])
