"""Reads captions while footage is scanned. OCR runs only on text that has just appeared."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress

import cv2
import numpy as np

from sewerlens.core.decoding import Array, Pixels, decode
from sewerlens.core.errors import ImageError
from sewerlens.core.files import read_image
from sewerlens.survey.distance import ocr
from sewerlens.survey.logs.captions.overlay import Overlay, OverlayWatch
from sewerlens.survey.logs.captions.parsing import has_words
from sewerlens.survey.records import Caption
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.legs import decoded_legs
from sewerlens.survey.scan.stills import Still
from sewerlens.video.frame import Frame
from sewerlens.video.reader import VideoReader, read_in_groups

# Raised when the same footage would now give other captions.
READER_VERSION = 1
# From this rate up, a scan has an anchor about every second. A caption must be in two of them.
SAMPLING_RATE = 2
_BRIEF_SECONDS = 2.0
_NOISE_LEVELS = 50
_MOST_WAITING = 16
_COUNTER_PLACES = 8
# In heights of a line. Words further apart than this are in separate columns.
_COLUMN_GAP = 2


class CaptionReader:
    """Give it the footage's frames in order, about one a second. Close it afterwards."""

    def __init__(self, *, stills: bool) -> None:
        self._stills = stills
        self._watch = OverlayWatch()
        self._thread = ThreadPoolExecutor(1)
        self._readings: list[tuple[Overlay, Future[list[ocr.Line]]]] = []
        self._waiting: deque[Future[list[ocr.Line]]] = deque()
        self._time = -math.inf
        self._last: Pixels | None = None
        self._counters: deque[ocr.Region] = deque(maxlen=_COUNTER_PLACES)

    def look(self, frame: Frame | Still) -> None:
        """A damaged video is read again from its start, and those frames are passed over."""
        if frame.time <= self._time:
            return
        self._time, time, pixels = frame.time, frame.time, frame.pixels()
        last = pixels if self._stills or self._last is None else self._last
        self._last = pixels
        # A still has no neighbour to tell its text by.
        whole = Overlay(time, time, time, 0, len(pixels))
        for overlay in [whole] if self._stills else self._watch.look(time, pixels):
            while len(self._waiting) > _MOST_WAITING:
                self._waiting.popleft().result()
            rows = slice(overlay.top, overlay.bottom)
            band = _denoised(pixels[rows], last[rows])
            self._waiting.append(self._thread.submit(self._lines, overlay, band))
            self._readings.append((overlay, self._waiting[-1]))

    def finish(self) -> tuple[Caption, ...]:
        """All that had any words in it."""
        captions = (
            Caption(
                start_time=round(overlay.start_time, 3),
                time=overlay.time,
                end_time=round(_end_of(overlay, lines), 3),
                lines=tuple(line.text for line in lines),
                regions=tuple(line.region for line in lines),
            )
            for overlay, reading in self._readings
            if (lines := reading.result())
        )
        return tuple(text for text in captions if any(map(has_words, text.lines)))

    def close(self) -> None:
        """Drop any readings that are still to be taken."""
        self._thread.shutdown(cancel_futures=True)

    def _lines(self, overlay: Overlay, band: Array) -> list[ocr.Line]:
        """The counter is new text at each stop of the camera, and is not worth reading again."""
        if not self._stills and overlay.lies_in(self._counters):
            return []
        lines = _read(band, overlay.top)
        own = [line for line in lines if overlay.covers(line.region)]
        if not any(has_words(line.text) for line in own):
            self._counters += (line.region for line in own if re.search(r"\d[.,]\d", line.text))
        return lines


def read_captions(files: FootageFiles, on_progress: Callable[[float], None]) -> tuple[Caption, ...]:
    """In a pass of their own, for footage that has been scanned already."""

    def read(video: VideoReader) -> None:
        for leg in decoded_legs(video, SAMPLING_RATE):
            reader.look(leg.anchor)
            on_progress(leg.anchor.time / video.duration if video.duration else 0)

    with closing(CaptionReader(stills=bool(files.stills))) as reader:
        for position, path in enumerate(files.stills):
            with suppress(ImageError):  # The scan has reported it.
                reader.look(Still(position, decode(read_image(path)).pixels))
            on_progress(position / len(files.stills))
        if not files.stills:
            read_in_groups(files.path, read)
        return reader.finish()


def _end_of(overlay: Overlay, lines: list[ocr.Line]) -> float:
    """Words that only happened to lie in its band may have gone long before it did."""
    words = (line.region for line in lines if has_words(line.text))
    if all(map(overlay.covers, words)):
        return overlay.end_time
    return min(overlay.end_time, overlay.time + _BRIEF_SECONDS)


def _denoised(band: Pixels, last: Pixels) -> Array:
    """Where two frames differ by no more than noise, their mean."""
    is_alike = cv2.absdiff(band, last).max(axis=2, keepdims=True) <= _NOISE_LEVELS
    return np.where(is_alike, cv2.addWeighted(band, 0.5, last, 0.5, 0), band)


def _read(band: Array, top: int) -> list[ocr.Line]:
    pieces = (
        line._replace(region=(x1, y1 + top, x2, y2 + top))
        for line in ocr.read_all(band)
        for x1, y1, x2, y2 in [line.region]
    )
    return _joined(piece for piece in pieces if piece.confidence >= ocr.MIN_CONFIDENCE)


def _joined(pieces: Iterable[ocr.Line]) -> list[ocr.Line]:
    """From top to bottom, with a label and its value, or the words of a line, put together."""
    lines: list[ocr.Line] = []
    for piece in sorted(pieces, key=lambda piece: piece.region[0]):
        left, top, right, bottom = piece.region
        for position, line in reversed([*enumerate(lines)]):
            x1, y1, x2, y2 = line.region
            is_near = left - x2 < _COLUMN_GAP * (bottom - top) or line.text.endswith(":")
            if y1 < (top + bottom) / 2 < y2 and is_near:
                region = x1, min(y1, top), max(x2, right), max(y2, bottom)
                lines[position] = line._replace(text=f"{line.text} {piece.text}", region=region)
                break
        else:
            lines.append(piece)
    return sorted(lines, key=lambda line: line.region[1] + line.region[3])
