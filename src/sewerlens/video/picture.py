"""Decoded frames to the picture that a player shows: progressive, square pixels, upright."""

import threading
from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from sewerlens.core.contract import check_image_size
from sewerlens.core.decoding import Array, Pixels, Size

SKETCH_HEIGHT = 120

_THUMBNAIL = (64, 48)
_SAME_SHAPE_SHARE = 0.15
# A small copy is halved if its longer and shorter side keep these lengths,
_SMALL_SIDES = (320, 224)
# and again for as long as they keep these, which still do for the starter.
_SMALLER_SIDES = (432, 224)
_PLANAR_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "yuv411p")
# Video's own range of brightness, which leaves room below black and above white.
_BLACK, _WHITE = 16, 235


class _Reformatters(threading.local):
    """One for each thread and use, since setting one up costs more than running it."""

    def __init__(self) -> None:
        self.full, self.small, self.planar = (VideoReformatter() for _ in range(3))


_reformatters = _Reformatters()


class SmallCopy(NamedTuple):
    """A frame in the display shape, but 320 to 864 pixels long if it was longer.

    It serves for the camera's travel and for clips, and in HD for the models. It stays in the
    decoder's colours, as I420 `planes` [H * 3 / 2, W], since mostly only brightness is needed.
    """

    planes: Array
    colorspace: int
    is_full_range: bool
    rotation: int

    @property
    def size(self) -> Size:
        """The width and height of its `pixels`."""
        rows, width = self.planes.shape
        return _turned((width, rows * 2 // 3), self.rotation)

    def pixels(self) -> Pixels:
        """BGR [H, W, 3]."""
        frame = av.VideoFrame.from_numpy_buffer(self.planes, "yuv420p")
        frame.colorspace = self.colorspace
        frame.color_range = ColorRange.JPEG if self.is_full_range else ColorRange.MPEG
        converted = _reformatters.small.reformat(frame, format="bgr24", threads=1)
        return _upright(converted.to_ndarray(), self.rotation)

    def grey(self) -> Pixels:
        """[H, W], from 0 for black to 255 for white."""
        grey = self.planes[: len(self.planes) * 2 // 3]
        if not self.is_full_range:
            gain = 255 / (_WHITE - _BLACK)
            grey = cv2.addWeighted(grey, gain, grey, 0, -_BLACK * gain)
        return _upright(grey, self.rotation)


class PictureConverter:
    """Converts one stream's frames; `pixel_aspect` is a stored pixel's width over its height.

    Where a recorder changes its resolution midway, the pictures keep their first height, as in a
    player's window, so that boxes and the counter stay in their places. Any thread may use it.
    """

    def __init__(self, pixel_aspect: Fraction | None) -> None:
        self._pixel_aspect = float(pixel_aspect or 1)
        self._first_size: Size | None = None
        self._rotation = 0
        self._filtering = threading.Lock()
        self._field_graphs: dict[tuple[int, int, str], av.filter.Graph] = {}

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        """BGR [H, W, 3] in the display shape."""
        converted = _reformatters.full.reformat(self._progressive(frame), format="bgr24", threads=1)
        pixels: Array = converted.to_ndarray()
        if pixels.shape[1::-1] != (size := self._size(frame)):
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
        return _upright(pixels, self._rotation)

    def size(self, frame: av.VideoFrame) -> Size:
        """The width and height of its picture."""
        return _turned(self._size(frame), self._rotation)

    def small(self, frame: av.VideoFrame) -> SmallCopy:
        """Shrunk plane by plane, which is several times faster than FFmpeg's scaler."""
        width, height = _small_size(self._size(frame))
        step = 2 if frame.interlaced_frame else 1
        if frame.format.name not in _PLANAR_FORMATS:
            frame = _reformatters.planar.reformat(frame, format="yuv444p", threads=1)
        sizes = (width, height), *[(width // 2, height // 2)] * 2
        shrunk = [
            _shrunk(_rows_of(plane)[::step], size).ravel()
            for plane, size in zip(frame.planes, sizes, strict=True)
        ]
        is_full_range = frame.color_range == ColorRange.JPEG or "yuvj" in frame.format.name
        planes = np.concatenate(shrunk).reshape(-1, width)
        return SmallCopy(planes, frame.colorspace, is_full_range, self._rotation)

    def _size(self, frame: av.VideoFrame) -> Size:
        size = max(1, round(frame.width * self._pixel_aspect)), frame.height
        check_image_size(*size)  # A stream may grow midway, or state an absurd pixel shape.
        if self._first_size is None:
            # Only the container's own decoder knows the rotation, and it gives the first frame.
            self._first_size, self._rotation = size, frame.rotation
        first_width, first_height = self._first_size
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
                time_base=frame.time_base or Fraction(1),
            )
            graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
        self._field_graphs[shape].vpush(frame)
        return self._field_graphs[shape].vpull()


def _turned(size: Size, rotation: int) -> Size:
    return size[::-1] if round(rotation / 90) % 2 else size


def _upright(pixels: Array, rotation: int) -> Pixels:
    return np.ascontiguousarray(np.rot90(pixels, round(rotation / 90) % 4))


def _rows_of(plane: av.video.plane.VideoPlane) -> Array:
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
    return rows[: plane.height, : plane.width]


def _small_size(size: Size) -> Size:
    """Even, since colour is stored at half resolution."""
    factor, (longer, shorter) = 1, _SMALL_SIDES
    while max(size) >= 2 * factor * longer and min(size) >= 2 * factor * shorter:
        factor, (longer, shorter) = 2 * factor, _SMALLER_SIDES
    width, height = (2 * max(1, round(side / factor / 2)) for side in size)
    return width, height


def _shrunk(plane: Array, size: Size) -> Array:
    """By halves at most, since a larger bilinear step would skip pixels."""
    while (shape := plane.shape[::-1]) != size:
        width, height = (max(to, side // 2) for to, side in zip(size, shape, strict=True))
        plane = cv2.resize(plane, (width, height), interpolation=cv2.INTER_LINEAR)
    return plane


def _sketch_size(size: Size) -> Size:
    width, height = (
        min(round(side / min(size) * SKETCH_HEIGHT), 4 * SKETCH_HEIGHT) for side in size
    )
    return width, height


def sketch(pixels: Pixels) -> Pixels:
    """A grey copy of a BGR or grey picture, whose shorter side is `SKETCH_HEIGHT`."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels
    width, height = _sketch_size((pixels.shape[1], pixels.shape[0]))
    return _shrunk(_shrunk(grey, (2 * width, 2 * height)), (width, height))


def thumbnail(pixels: Pixels) -> Pixels:
    """A tiny grey copy of a picture or a sketch, in which sensor noise has averaged out."""
    width, height = _THUMBNAIL
    # Averaging by a whole factor is many times faster than by a fraction.
    small = cv2.resize(pixels, (4 * width, 4 * height), interpolation=cv2.INTER_LINEAR)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small
    return np.asarray(cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA))
