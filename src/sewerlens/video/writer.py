"""Writes H.264 in MP4, which every browser and player opens."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
from av.video.stream import VideoStream

from sewerlens.core.decoding import Pixels
from sewerlens.core.files import staged

_TICK = Fraction(1, 1000)


class VideoWriter:
    """The file takes its name only when the `with` block ends without an error."""

    def __init__(
        self, path: Path, rate: float, quality: int = 23, preset: str = "veryfast"
    ) -> None:
        self._path = path
        self._rate = Fraction(rate).limit_denominator(1001)
        self._options = {"crf": str(quality), "preset": preset}
        self._stream: VideoStream | None = None
        self._last_tick = -1

    def __enter__(self) -> Self:
        self._cleanup = ExitStack()
        draft = self._cleanup.enter_context(staged(self._path))
        output = av.open(str(draft), "w", format="mp4", options={"movflags": "+faststart"})
        self._output = self._cleanup.enter_context(output)
        return self

    def add(self, pixels: Pixels, time: float) -> None:
        """Show BGR `pixels` [H, W, 3] from `time` seconds on, at the size of the first frame."""
        if self._stream is None:
            self._stream = self._output.add_stream("libx264", self._rate, self._options)
            # Colour is stored at half resolution, so the sides must be even.
            self._stream.height, self._stream.width = (side + side % 2 for side in pixels.shape[:2])
            self._stream.pix_fmt = "yuv420p"
            self._stream.codec_context.time_base = _TICK
        frame = av.VideoFrame.from_ndarray(pixels, format="bgr24")
        self._last_tick = max(self._last_tick + 1, round(time / _TICK))
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._output.mux(self._stream.encode(frame))

    def __exit__(self, *exception: Any) -> None:
        if exception[0] is not None:
            self._cleanup.__exit__(*exception)
            return
        with self._cleanup:
            if self._stream is not None:
                self._output.mux(self._stream.encode(None))
