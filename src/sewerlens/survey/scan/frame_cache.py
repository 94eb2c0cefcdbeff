"""The pictures and clips' frames that observations need, kept so that little is decoded twice."""

import math
import threading
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels, decode
from sewerlens.core.errors import VideoError
from sewerlens.core.files import read_image
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.video.picture import thumbnail
from sewerlens.video.reader import (
    PREVIEW_RATE,
    PREVIEW_REACH_SECONDS,
    Preview,
    TimedFrame,
    VideoReader,
)

SECONDS_BEFORE, SECONDS_AFTER = PREVIEW_REACH_SECONDS, 1.5
JPEG_QUALITY = 90

_PREVIEW_QUALITY = 85

_Place = tuple[int, int]


def fingerprint(small: Pixels) -> int:
    """Of a frame's thumbnail."""
    return zlib.crc32(small.tobytes())


class FrameCache:
    """Which frame is best is known only at the end, so every likely one waits in a scratch file.

    A frame is likely if a detection reaches `min_score`, or by default its model's threshold.
    """

    def __init__(self, scratch: IO[bytes], min_score: float | None = None) -> None:
        self._scratch = scratch
        self._min_score = min_score
        self._reading = threading.Lock()  # Clips are made on several threads.
        self._frames: dict[float, _Place] = {}
        self._previews: dict[int, tuple[float, _Place]] = {}
        self._recent: deque[Preview] = deque()
        self._keep_until = -math.inf

    def add(self, frame: ScannedFrame, jpeg: bytes, previews: Iterable[Preview]) -> None:
        """Take an inspected frame during the scan, and the previews that led up to it."""
        self._recent.extend(previews)
        self._keep_recent()
        while self._recent and self._recent[0].time < frame.time - SECONDS_BEFORE:
            self._recent.popleft()
        if any(
            found.strong if self._min_score is None else found.score >= self._min_score
            for found in frame.seen
        ):
            self._frames[frame.time] = self._write(jpeg)
            self._keep_until = frame.time + SECONDS_AFTER
            self._keep_recent()

    def fetch(self, files: FootageFiles, frames: Iterable[ScannedFrame]) -> None:
        """Read those of the frames that are not here from the footage, with their previews."""
        lacking = {frame.time: frame for frame in frames if frame.time not in self._frames}
        if files.stills:
            for time in lacking:
                self._keep(time, decode(read_image(files.stills[round(time)])).pixels)
            return
        # In some files a seek changes the frames' times. Those are read from their start.
        for seek in (True, False):
            wanted = [lacking[time] for time in sorted(lacking) if time not in self._frames]
            if wanted:
                with VideoReader(files.path) as video:
                    self._read_excerpts(video, wanted, seek=seek)
        if missing := lacking.keys() - self._frames.keys():
            raise VideoError(f"the frame at {min(missing):.1f} s could not be read again")

    def frame(self, time: float) -> bytes:
        """The JPEG of a frame that was likely, or was fetched."""
        return self._read(self._frames[time])

    def around(self, time: float) -> Iterator[TimedFrame]:
        """The previews from shortly before such a frame until shortly after."""
        for slot in range(_slot(time - SECONDS_BEFORE), _slot(time + SECONDS_AFTER)):
            if slot in self._previews:
                at, place = self._previews[slot]
                yield TimedFrame(at, decode(self._read(place)).pixels)

    def _read_excerpts(
        self, video: VideoReader, wanted: Sequence[ScannedFrame], *, seek: bool
    ) -> None:
        by_time = {round(frame.time, 3): frame for frame in wanted}
        stretches = [(frame.time - SECONDS_BEFORE, frame.time + SECONDS_AFTER) for frame in wanted]
        for time, picture, preview in video.excerpts(stretches, seek=seek):
            if frame := by_time.get(round(time, 3)):
                pixels = picture()
                if seek and fingerprint(thumbnail(pixels)) != frame.fingerprint:
                    break
                self._keep(frame.time, pixels)
            self._keep_preview(Preview(time, preview))
        if seek and any(frame.time not in self._frames for frame in wanted):
            # These may show other moments than their times say.
            for start, end in stretches:
                for slot in range(_slot(start), _slot(end) + 1):
                    self._previews.pop(slot, None)
            for frame in wanted:
                self._frames.pop(frame.time, None)

    def _keep(self, time: float, pixels: Pixels) -> None:
        self._frames[time] = self._write(encode_pixels(pixels, JPEG_QUALITY))

    def _keep_recent(self) -> None:
        while self._recent and self._recent[0].time <= self._keep_until:
            self._keep_preview(self._recent.popleft())

    def _keep_preview(self, preview: Preview) -> None:
        if _slot(preview.time) not in self._previews:
            jpeg = encode_pixels(preview.pixels(), _PREVIEW_QUALITY)
            self._previews[_slot(preview.time)] = preview.time, self._write(jpeg)

    def _write(self, data: bytes) -> _Place:
        return self._scratch.seek(0, 2), self._scratch.write(data)

    def _read(self, place: _Place) -> bytes:
        with self._reading:
            self._scratch.seek(place[0])
            return self._scratch.read(place[1])


def _slot(time: float) -> int:
    return math.floor((time + 1e-3) * PREVIEW_RATE)
