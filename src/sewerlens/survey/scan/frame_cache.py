"""The pictures and clips' frames that observations need, kept so that little is decoded twice."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import numpy as np

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels, decode
from sewerlens.core.errors import VideoError
from sewerlens.core.files import read_image
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.previews import SECONDS_AFTER, SECONDS_BEFORE, Preview
from sewerlens.video.clock import slot_of
from sewerlens.video.excerpts import read_excerpts
from sewerlens.video.frame import PREVIEW_RATE
from sewerlens.video.picture import SmallCopy
from sewerlens.video.reader import TimedFrame

_JPEG_QUALITY = 90
# Beyond this, only what proves to be needed is kept, and is read from the footage again.
_MOST_LIKELY_BYTES = 1 << 30

_Place = tuple[int, int]
# Gives a frame's `report_picture`, which is made only if it is asked for.
ReportPicture = Callable[[], bytes]


def report_picture(pixels: Pixels) -> bytes:
    """The JPEG in which a report keeps a frame."""
    return encode_pixels(pixels, _JPEG_QUALITY)


class FrameCache:
    """Which frame is best is known only at the end, so every likely one waits in a scratch file.

    A frame is likely if a detection reaches `min_score`, or by default its model's threshold. It
    is kept only if the frames around it were decoded anyway. If not, that waits until `fetch`.
    """

    def __init__(self, scratch: IO[bytes], min_score: float | None = None) -> None:
        self._scratch = scratch
        self._min_score = min_score
        self._reading = threading.Lock()  # Clips are made on several threads.
        self._size = 0
        self._frames: dict[float, _Place] = {}
        # By slot. The small copies keep only the width of their planes here.
        self._previews: dict[int, tuple[float, SmallCopy, _Place]] = {}
        self._recent: deque[Preview] = deque()
        self._likely: set[float] = set()
        self._undecoded: set[int] = set()
        self._keep_until = -math.inf

    def add(
        self, scanned: ScannedFrame, picture: ReportPicture | None, previews: Iterable[Preview]
    ) -> None:
        """Take an inspected frame during the scan, and the previews that led up to it."""
        self._recent.extend(previews)
        self._keep_recent()
        while self._recent and self._recent[0].time < scanned.time - SECONDS_BEFORE:
            self._recent.popleft()
        is_likely = any(
            found.strong if self._min_score is None else found.score >= self._min_score
            for found in scanned.seen
        )
        if (
            is_likely
            and picture
            and all(preview.small for preview in self._recent)
            and self._size < _MOST_LIKELY_BYTES
        ):
            self._frames[scanned.time] = self._write(picture())
            self._likely.add(scanned.time)
            self._keep_until = scanned.time + SECONDS_AFTER
            self._keep_recent()

    def fetch(
        self,
        files: FootageFiles,
        frames: Iterable[ScannedFrame],
        clips: Iterable[ScannedFrame] = (),
    ) -> None:
        """Read what is not here from the footage: the `frames`, and the previews around `clips`."""
        lacking = {frame.time for frame in frames} - self._frames.keys()
        if files.stills:
            for time in lacking:
                self._keep(time, decode(read_image(files.stills[round(time)])).pixels)
            return
        slots = {
            slot
            for frame in clips
            for slot in _slots_around(frame.time)
            if frame.time not in self._likely or slot in self._undecoded
        }
        read_excerpts(
            files.path,
            lacking,
            lambda time, frame: self._keep(time, frame.pixels()),
            slots - self._previews.keys(),
            lambda frame: self._keep_preview(Preview(frame.time, frame.small())),
        )
        if missing := lacking - self._frames.keys():
            raise VideoError(f"the frame at {min(missing):.1f} s could not be read again")

    def frame(self, time: float) -> bytes:
        """The JPEG of a frame that was likely, or was fetched."""
        return self._read(self._frames[time])

    def around(self, time: float) -> Iterator[TimedFrame]:
        """The previews from shortly before such a frame until shortly after."""
        for slot in filter(self._previews.__contains__, _slots_around(time)):
            at, small, place = self._previews[slot]
            planes = np.frombuffer(self._read(place), np.uint8).reshape(-1, small.planes.shape[1])
            yield TimedFrame(at, small._replace(planes=planes).pixels())

    def _keep(self, time: float, pixels: Pixels) -> None:
        self._frames[time] = self._write(report_picture(pixels))

    def _keep_recent(self) -> None:
        while self._recent and self._recent[0].time <= self._keep_until:
            self._keep_preview(self._recent.popleft())

    def _keep_preview(self, preview: Preview) -> None:
        slot, small = slot_of(preview.time, PREVIEW_RATE), preview.small
        if small is None:
            self._undecoded.add(slot)
        elif slot not in self._previews:
            empty = small._replace(planes=small.planes[:0].copy())
            self._previews[slot] = preview.time, empty, self._write(small.planes.data)

    def _write(self, data: bytes | memoryview) -> _Place:
        place = self._scratch.seek(self._size), self._scratch.write(data)
        self._size = sum(place)
        return place

    def _read(self, place: _Place) -> bytes:
        with self._reading:
            self._scratch.seek(place[0])
            return self._scratch.read(place[1])


def _slots_around(time: float) -> range:
    return range(*(slot_of(time + step, PREVIEW_RATE) for step in (-SECONDS_BEFORE, SECONDS_AFTER)))
