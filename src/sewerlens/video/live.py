"""A camera or stream, read on a thread of its own so that only its newest frame is ever used."""

import re
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import av
from av.container import InputContainer

from sewerlens.core.errors import UsageError
from sewerlens.video.container import main_stream, open_input, open_video
from sewerlens.video.picture import PictureConverter
from sewerlens.video.reader import TimedFrame
from sewerlens.video.streams import NetworkStream

CONNECTING, FILE_ENDED = "connecting", "the file was played to its end"

_TIMEOUT_SECONDS = 5.0
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 2.0


class LiveSource:
    """An RTSP or HTTP address, a camera, or a video file played once at its own speed.

    A camera is a number, `/dev/video0` on Linux, or `video=NAME` on Windows. A lost camera or
    stream is tried again for ever, and meanwhile `fault` says why there are no frames.
    `certificate` and `certificate_name` are as for `NetworkStream`.
    """

    def __init__(
        self, source: str, certificate: Path | None = None, certificate_name: str | None = None
    ) -> None:
        self._source = source
        is_stream = bool(re.match(r"(rtsps?|https?)://", source, re.IGNORECASE))
        self._stream = NetworkStream(source, certificate, certificate_name) if is_stream else None
        is_camera = source.isdecimal() or source.startswith(("/dev/", "video="))
        self._is_file = not (is_stream or is_camera)
        if self._is_file and not Path(source).is_file():
            raise UsageError(f"'{self.name}' is not a camera, an RTSP or HTTP address, or a file")
        self.fault: str | None = CONNECTING
        self.ended = False
        self._newest: tuple[float, av.VideoFrame, PictureConverter] | None = None
        self._arrived = threading.Condition()
        self._stop = threading.Event()

    @property
    def name(self) -> str:
        """The source, without any password or token."""
        return (
            re.sub(r"(?<=://).*@|\?.*", "", self._source) if "://" in self._source else self._source
        )

    def __enter__(self) -> Self:
        self._started = time.monotonic()
        first = self._open() if self._is_file else None  # A bad file is an error, not a wait.
        self._thread = threading.Thread(target=self._keep_reading, args=(first,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join(2 * _TIMEOUT_SECONDS)

    def newest(self, timeout: float) -> TimedFrame | None:
        """The latest frame not yet taken, timed from the start. Older ones are dropped."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest is not None, timeout)
            taken, self._newest = self._newest, None
        if taken is None:
            return None
        seconds, frame, develop = taken
        return TimedFrame(seconds, develop(frame))

    def _open(self) -> InputContainer:
        if self._is_file:
            return open_video(Path(self._source))
        if self._stream:
            return self._stream.open(_TIMEOUT_SECONDS)
        driver = {"win32": "dshow", "darwin": "avfoundation"}.get(sys.platform, "v4l2")
        is_numbered = driver == "v4l2" and self._source.isdecimal()
        device = f"/dev/video{self._source}" if is_numbered else self._source
        return open_input(device, format=driver, timeout=_TIMEOUT_SECONDS)

    def _keep_reading(self, container: InputContainer | None) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not self._stop.is_set():
            try:
                with container or self._open() as opened:
                    for frame, develop in self._frames(opened):
                        with self._arrived:
                            self._newest = (time.monotonic() - self._started, frame, develop)
                            self._arrived.notify()
                        self.fault, pause = None, _FIRST_PAUSE_SECONDS
                self.fault = FILE_ENDED if self._is_file else "the stream ended"
            except (av.FFmpegError, OSError) as error:
                # The error's full text has the password.
                cause = self._stream.explain(error) if self._stream else error.strerror
                self.fault = f"no signal ({cause})"
            if self._is_file:
                break
            self._stop.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        self.ended = True

    def _frames(
        self, container: InputContainer
    ) -> Iterator[tuple[av.VideoFrame, PictureConverter]]:
        if not container.streams.video:
            return
        stream = main_stream(container)
        converter = None
        origin = (container.start_time or 0) / av.time_base
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError:  # Joining between key frames is normal.
                continue
            for frame in frames:
                due = self._started + (frame.time or 0) - origin if self._is_file else 0
                if self._stop.wait(max(0, due - time.monotonic())):
                    return
                # A stream that was joined between key frames only now knows its pixels' shape.
                converter = converter or PictureConverter(
                    stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio
                )
                yield frame, converter
