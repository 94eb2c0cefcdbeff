"""Decoded frames to the picture that a player shows: progressive, square pixels, upright."""

import threading
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from sewerlens.core.contract import check_image_size
from sewerlens.core.decoding import Array, Pixels, Size

SKETCH_HEIGHT = 120

_THUMBNAIL = (64, 48)
_SAME_SHAPE_SHARE = 0.15


class PictureConverter:
    """Converts one stream's frames; `pixel_aspect` is a stored pixel's width over its height.

    Where a recorder changes its resolution midway, the pictures keep their first height, as in a
    player's window, so that boxes and the counter stay in their places.
    """

    def __init__(self, pixel_aspect: Fraction | None) -> None:
        self._pixel_aspect = pixel_aspect or Fraction(1)
        self._first_size: Size | None = None
        # One for each use, since setting one up costs more than running it.
        self._converter, self._later_converter, self._shrinker, self._sketcher = (
            VideoReformatter() for _ in range(4)
        )
        self._converting, self._filtering = threading.Lock(), threading.Lock()
        self._field_graphs: dict[tuple[int, int, str], av.filter.Graph] = {}

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        """BGR [H, W, 3] in the display shape. Any thread may ask."""
        source = self._progressive(frame)
        with self._converting:
            converted = self._converter.reformat(source, format="bgr24", threads=1)
        pixels: Array = converted.to_ndarray()
        if pixels.shape[1::-1] != (size := self._size(frame)):
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
        return _upright(pixels, frame.rotation)

    def sketch(self, frame: av.VideoFrame) -> Pixels:
        """A small grey copy in the display shape, whose shorter side is `SKETCH_HEIGHT`."""
        size = _sketch_size(self._size(frame))
        small = self._sketcher.reformat(frame, *size, "gray", interpolation="AREA", threads=1)
        return _upright(small.to_ndarray(), frame.rotation)

    def later(self, frame: av.VideoFrame, longest_side: int) -> Callable[[], Pixels]:
        """A function that gives the picture shrunk, and may be called on one other thread."""
        width, height = self._size(frame)
        scale = min(1, longest_side / max(width, height))
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        source = self._progressive(frame)
        if scale < 0.5:  # A large frame would hold too much memory while it waits.
            source = self._shrinker.reformat(
                source, *size, interpolation="FAST_BILINEAR", threads=1
            )
        return partial(self._preview, source, size, frame.rotation)

    def _preview(self, frame: av.VideoFrame, size: Size, rotation: int) -> Pixels:
        small = self._later_converter.reformat(
            frame, *size, "bgr24", interpolation="FAST_BILINEAR", threads=1
        )
        return _upright(small.to_ndarray(), rotation)

    def _size(self, frame: av.VideoFrame) -> Size:
        size = max(1, round(frame.width * self._pixel_aspect)), frame.height
        check_image_size(*size)  # A stream may grow midway, or state an absurd pixel shape.
        first_width, first_height = self._first_size = self._first_size or size
        width = max(1, round(size[0] * first_height / size[1]))
        # PAL's, NTSC's and computers' frames differ in shape, and all fill one screen.
        if abs(width / first_width - 1) < _SAME_SHAPE_SHARE:
            return self._first_size
        check_image_size(width, first_height)
        return width, first_height

    def _progressive(self, frame: av.VideoFrame) -> av.VideoFrame:
        with self._filtering:
            return self._top_field(frame) if frame.interlaced_frame else frame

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


def _upright(pixels: Array, rotation: int) -> Pixels:
    return np.ascontiguousarray(np.rot90(pixels, round(rotation / 90) % 4))


def _sketch_size(size: Size) -> Size:
    width, height = (
        min(round(side / min(size) * SKETCH_HEIGHT), 4 * SKETCH_HEIGHT) for side in size
    )
    return width, height


def sketch(pixels: Pixels) -> Pixels:
    """Like `PictureConverter.sketch`, from a picture that has been converted already."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    size = _sketch_size((pixels.shape[1], pixels.shape[0]))
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))


def thumbnail(pixels: Pixels) -> Pixels:
    """A tiny grey copy of a picture or a sketch, in which sensor noise has averaged out."""
    width, height = _THUMBNAIL
    # Averaging by a whole factor is many times faster than by a fraction.
    small = cv2.resize(pixels, (4 * width, 4 * height), interpolation=cv2.INTER_LINEAR)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small
    return np.asarray(cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA))
