"""Decoded frames to the picture that a player shows: progressive, square pixels, upright."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from sewerlens.core.decoding import Array, Pixels

_THUMBNAIL = (64, 48)
_MIN_CONTRAST = 3.0


class Developer:
    """Converts one stream's frames; `pixel_aspect` is a stored pixel's width over its height."""

    def __init__(self, pixel_aspect: Fraction | None) -> None:
        self._pixel_aspect = pixel_aspect or Fraction(1)
        self._reformatter = (
            VideoReformatter()
        )  # Kept, since setting one up costs more than using it.
        self._field_graphs: dict[tuple[int, int, str], av.filter.Graph] = {}

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        """BGR [H, W, 3] in the display shape."""
        size = (max(1, round(frame.width * self._pixel_aspect)), frame.height)
        turns = round(frame.rotation / 90) % 4
        if frame.interlaced_frame:
            frame = self._top_field(frame)
        pixels: Array = self._reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()
        if pixels.shape[1::-1] != size:
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
        return np.ascontiguousarray(np.rot90(pixels, turns))

    def _top_field(self, frame: av.VideoFrame) -> av.VideoFrame:
        """One field has no combing, and unlike other deinterlacers needs no neighbouring frames."""
        shape = (frame.width, frame.height, frame.format.name)
        if shape not in self._field_graphs:
            graph = self._field_graphs[shape] = av.filter.Graph()
            source = graph.add_buffer(
                width=frame.width,
                height=frame.height,
                format=frame.format,
                time_base=frame.time_base,
            )
            graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
        self._field_graphs[shape].vpush(frame)
        return self._field_graphs[shape].vpull()


def thumbnail(pixels: Pixels) -> Pixels:
    """A tiny grey copy, in which sensor noise has averaged out."""
    width, height = _THUMBNAIL
    # Averaging by a whole factor is many times faster than by a fraction.
    small = cv2.resize(pixels, (4 * width, 4 * height), interpolation=cv2.INTER_LINEAR)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    return np.asarray(cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA))


def is_blank(small: Pixels) -> bool:
    """Whether a `thumbnail` shows no scene: black, a no-signal colour or snow, captions aside."""
    smooth = cv2.blur(cv2.medianBlur(small, 5), (3, 3))
    low, high = np.percentile(smooth, (15, 85))
    return bool(high - low <= _MIN_CONTRAST + 0.75 * np.median(cv2.absdiff(small, smooth)))
