"""Rendered surveys as recorders write them. One minute is encoded once, and joined many times."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np

from sewerlens.core.decoding import Pixels, Size
from sewerlens.core.files import staged
from sewerlens.rendering.clip import burn_in
from sewerlens.rendering.pipe import Defect, Pipe

RATE = 25

# Seconds and metres: 0.15 m/s, with a pause at a defect and one in plain pipe. The wall repeats
# after each metre, so the picture goes on smoothly where two minutes are joined.
_ROUTE = ((0, 0), (24, 3.6), (31, 3.6), (39, 4.8), (45.3, 4.8), (60, 7))
_NOISE_LEVELS = 3
_NOISE_MARGIN = 64
_H264 = {"preset": "veryfast", "crf": "21", "sc_threshold": "0"}


@dataclass(frozen=True)
class Recording:
    """A kind of file. The pipe is rendered at `rendered_size`, and enlarged to `size`."""

    name: str
    options: dict[str, str]
    codec: str = "libx264"
    suffix: str = ".mp4"
    size: Size = (720, 576)
    pixel_aspect: Fraction = Fraction(16, 15)
    rendered_size: Size = (512, 384)
    defects: tuple[Defect, ...] = (
        Defect("roots", 1.6, 11),
        Defect("obstacle", 4.0),
        Defect("rupture", 6.6, 2),
    )

    def video(self, cache: Path, minutes: int) -> Path:
        """One file of that length."""
        minute = cache / f"{self.name}-minute{self.suffix}"
        path = cache / f"{self.name}-{minutes}{self.suffix}"
        if not minute.exists():
            with staged(minute) as draft:
                self._encode(draft)
        if not path.exists():
            with staged(path) as draft:
                _repeat(minute, minutes, draft)
        return path

    def folder(self, cache: Path, count: int, minutes: int) -> Path:
        """Of `count` such files. Each has a title of its own, so that none is taken for a copy."""
        folder = cache / f"{self.name}-{count}-of-{minutes}"
        folder.mkdir(exist_ok=True)
        for number in range(count):
            if not (path := folder / f"pipe-{number:03}{self.suffix}").exists():
                with staged(path) as draft:
                    _repeat(self.video(cache, 1), minutes, draft, title=path.stem)
        return folder

    def _encode(self, path: Path) -> None:
        with av.open(os.fspath(path), "w") as output:
            stream = output.add_stream(self.codec, RATE, self.options)
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height = self.size
            stream.codec_context.sample_aspect_ratio = self.pixel_aspect
            for pixels in self._pictures():
                output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="yuv420p")))
            output.mux(stream.encode(None))

    def _pictures(self) -> Iterator[Pixels]:
        """In I420. Noise brings the bit rate, and so the cost of decoding, up to a recorder's."""
        pipe, rng = Pipe(self.defects, self.rendered_size), np.random.default_rng(0)
        width, height = self.size
        shape = height + _NOISE_MARGIN, width + _NOISE_MARGIN
        noise = rng.normal(0, _NOISE_LEVELS, (8, *shape)).astype(np.int8)

        @lru_cache(maxsize=1)
        def picture(metres: float) -> Pixels:
            pixels = np.asarray(cv2.resize(pipe.view(metres).pixels, self.size), np.uint8)
            burn_in(pixels, metres)
            return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420))

        times, distances = zip(*_ROUTE, strict=True)
        places = np.interp(np.arange(60 * RATE) / RATE, times, distances)
        for index, metres in enumerate(places):
            planes, (top, left) = picture(metres).copy(), rng.integers(_NOISE_MARGIN, size=2)
            grain = noise[index % len(noise), top : top + height, left : left + width]
            planes[:height] = cv2.add(planes[:height], grain, dtype=cv2.CV_8U)
            yield planes


MPEG2 = Recording("mpeg2", {"g": "12", "bf": "2", "b": "5M"}, "mpeg2video", ".mpg")
H264 = Recording("h264", _H264 | {"g": str(RATE), "bf": "0"})
LONG_GROUPS = Recording("long-groups", _H264 | {"g": str(10 * RATE)})
HD = replace(
    H264, name="1080p", size=(1920, 1080), pixel_aspect=Fraction(1), rendered_size=(640, 360)
)
WORST_CASE = replace(H264, name="worst-case", defects=(Defect("deposit", -1, length=10),))


def _repeat(minute: Path, minutes: int, path: Path, title: str = "") -> None:
    """Join copies without encoding again."""
    with av.open(os.fspath(path), "w") as output:
        output.metadata["title"] = title
        for index in range(minutes):
            with av.open(os.fspath(minute)) as source:
                if not index:
                    stream = output.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.size and packet.time_base:
                        shift = round(60 * index / packet.time_base)
                        packet.pts, packet.dts = (
                            None if stamp is None else stamp + shift
                            for stamp in (packet.pts, packet.dts)
                        )
                        packet.stream = stream
                        output.mux(packet)
