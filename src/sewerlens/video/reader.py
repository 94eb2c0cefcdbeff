"""Streams a video's frames at a steady rate, and keeps account of what could not be read."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import av
from av.video.stream import VideoStream

from sewerlens.core.contract import check_image_size
from sewerlens.core.decoding import Pixels
from sewerlens.core.errors import ImageError, VideoError
from sewerlens.video.container import camera_streams, main_stream, open_video, stream_seconds
from sewerlens.video.ending import is_cut_short
from sewerlens.video.packets import video_packets
from sewerlens.video.picture import PictureConverter

PREVIEW_RATE = 6
# Previews are made only this near to a sampled frame.
PREVIEW_REACH_SECONDS = 2.0

# More than the cores, since frames wait on each other: with three, a tenth of the time is idle.
_DECODER_THREADS = 8
_PREVIEW_SIDE = 480
_TIME_SLACK = 1e-3
# Timestamps that go back further than this have restarted, as in recordings joined end to end.
_RESTART_SECONDS = 1.0
# Containers round their length, and the last frame may be held a little.
_LENGTH_SLACK_SECONDS = 1.0
_SEEK_BEYOND_SECONDS = 3.0


class Preview(NamedTuple):
    """A small copy of the frame at `time`. Few are wanted, so `pixels` makes it on demand."""

    time: float
    pixels: Callable[[], Pixels]


@dataclass(frozen=True, eq=False)
class TimedFrame:
    """BGR `pixels` [H, W, 3] in the display shape, at `time` seconds as a player shows it."""

    time: float
    pixels: Pixels
    previews: tuple[Preview, ...] = ()


class DecodedFrame(NamedTuple):
    """A frame as the decoder gave it. Most are never looked at, so pictures are made on demand."""

    time: float
    frame: av.VideoFrame
    converter: PictureConverter

    def pixels(self) -> Pixels:
        """As in a `TimedFrame`."""
        return self.converter(self.frame)

    def sketch(self) -> Pixels:
        """A small grey copy."""
        return self.converter.sketch(self.frame)

    def preview(self) -> Preview:
        """A copy for clips."""
        return Preview(self.time, self.converter.later(self.frame, _PREVIEW_SIDE))


class VideoReader:
    """One pass over a file. After it, `gaps` holds the stretches that were damaged or missing.

    `notes` holds what else a user should know of how the file was read.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._container = open_video(path)
        self._is_avi = self._container.format.name == "avi"
        self._stream = main_stream(self._container)
        decoder = self._stream.codec_context
        try:
            if decoder is None:
                raise VideoError("the video's codec is not supported")
            check_image_size(decoder.width, decoder.height)
        except (ImageError, VideoError) as error:
            self._container.close()
            raise VideoError(str(error)) from error
        # Decoding is the longest job, so it takes whatever the other threads leave idle.
        decoder.thread_type, decoder.thread_count = "FRAME", _DECODER_THREADS
        self._convert = PictureConverter(self._stream.sample_aspect_ratio)
        self._frame_seconds = 1 / float(self._stream.guessed_rate or 25)
        self._origin = (self._container.start_time or 0) / av.time_base
        self.duration = self._declared_duration()
        self.every_frame = False
        self.end_time = 0.0
        self.gaps: list[tuple[float, float]] = []
        self.notes: list[str] = []
        if len(cameras := camera_streams(self._container)) > 1:
            self.notes.append(
                f"the file has {len(cameras)} video tracks; only track "
                f"{cameras.index(self._stream) + 1} was inspected"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._container.close()
        # Whatever FFmpeg cannot do with this file's frames is this file's failure alone.
        if isinstance(error, av.FFmpegError) and not isinstance(error, OSError):
            raise VideoError(f"video cannot be processed ({error.strerror})") from error

    def frames(self, rate: float) -> Iterator[TimedFrame]:
        """The first frame of each 1/`rate` seconds, or every frame if `rate` is 0."""
        last_slot = -1
        for frame in self.decoded(rate):
            if not rate or slot_of(frame.time, rate) > last_slot:
                last_slot = slot_of(frame.time, rate)
                yield TimedFrame(frame.time, frame.pixels())

    def decoded(self, rate: float) -> Iterator[DecodedFrame]:
        """Those frames and all that they depend on; while `every_frame` is set, the rest too."""
        return (DecodedFrame(*timed, self._convert) for timed in self._sound_frames(rate))

    def excerpts(
        self, stretches: Sequence[tuple[float, float]], *, seek: bool
    ) -> Iterator[tuple[float, Callable[[], Pixels], Callable[[], Pixels]]]:
        """Each frame within the stretches, which are in order: its time, picture and preview.

        Without `seek`, all that lies before is decoded too, so the times are those of `frames`.
        """

        def preview(frame: av.VideoFrame) -> Pixels:
            return self._convert.later(frame, _PREVIEW_SIDE)()

        frames = self._sound_frames(0)
        for start, end in stretches:
            if seek and start > self.end_time + _SEEK_BEYOND_SECONDS:
                frames = self._seek(start, 0)
            for time, frame in frames:
                if time >= start:
                    yield time, partial(self._convert, frame), partial(preview, frame)
                if time >= end:
                    break

    def fault(self) -> VideoError | None:
        """After `frames`: what was not read, if anything."""
        if not self.end_time:
            return VideoError("no frame of the video could be decoded")
        if not self.gaps:
            return None
        stretches = ", ".join(
            f"{start:.1f} to {end:.1f} s" if end - start > 0.1 else f"what followed {start:.1f} s"
            for start, end in self.gaps[:5]
        )
        more = f" and {len(self.gaps) - 5} more stretches" if len(self.gaps) > 5 else ""
        return VideoError(f"video is damaged or cut short; not inspected: {stretches}{more}")

    def _declared_duration(self) -> float | None:
        stream = self._stream
        if self._is_avi and stream.frames and stream.time_base:
            # FFmpeg shortens a cut AVI's duration to match, but keeps the header's frame count.
            return float(stream.frames * stream.time_base)
        whole = self._container.duration  # The sound may run longer than the picture.
        return stream_seconds(self._container, stream) or (whole / av.time_base if whole else None)

    def _seek(self, start: float, rate: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Frames from a key frame at or before `start`. Some containers seek too late."""
        for lead in (0, 2, 12, 60, start + 60):
            with contextlib.suppress(av.FFmpegError):
                self._container.seek(round(max(0, start - lead + self._origin) * av.time_base))
            frames = self._sound_frames(rate, midway=True)
            first = list(itertools.islice(frames, 1))
            if first and first[0][0] <= start + _TIME_SLACK:
                break
        return itertools.chain(first, frames)

    def _sound_frames(
        self, rate: float, *, midway: bool = False
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """Frames with their times. After damage or a seek, none is trusted before a key frame."""
        damaged, time = midway, -self._frame_seconds
        for frame in self._decode(rate):
            if frame is None or frame.is_corrupt or (damaged and not frame.key_frame):
                damaged = True
                continue
            time = self._time_of(frame, time)
            if damaged and not midway and time > self.end_time + _TIME_SLACK:
                self.gaps.append((self.end_time, time))
            damaged = False
            held = float(frame.duration * frame.time_base) if frame.time_base else 0
            self.end_time = time + (held or self._frame_seconds)
            yield time, frame
        damaged = damaged or is_cut_short(self._path, self._container.format.name)
        if damaged or (self.duration or 0) > self.end_time + _LENGTH_SLACK_SECONDS:
            self.gaps.append((self.end_time, max(self.duration or 0, self.end_time)))

    def _time_of(self, frame: av.VideoFrame, previous: float) -> float:
        following = previous + self._frame_seconds
        # AVI stores only decoding times, which come out in the order of showing, but late.
        stamp = frame.dts if self._is_avi else frame.pts
        if stamp is None or frame.time_base is None:
            return following
        stamped = float(stamp * frame.time_base)
        if self._is_avi and not self.end_time and stamped < _RESTART_SECONDS:
            self._origin = stamped
        if stamped - self._origin < previous - _RESTART_SECONDS:
            self._origin = stamped - following
        return max(stamped - self._origin, previous, 0.0)

    def _decode(self, rate: float) -> Iterator[av.VideoFrame | None]:
        """Frames in the order of showing, with None wherever data was lost."""
        decoder = self._stream.codec_context
        for packet in video_packets(self._path, self._container, self._stream, self._frame_seconds):
            if packet is not None:
                decoder.skip_frame = "DEFAULT" if self._may_be_sampled(packet, rate) else "NONREF"
                with contextlib.suppress(av.FFmpegError):
                    yield from packet.decode()
                    continue
            # Frames held back from before the loss must not end it.
            with contextlib.suppress(av.FFmpegError):
                yield from self._stream.decode(None)
            decoder.flush_buffers()
            yield None

    def _may_be_sampled(self, packet: "av.Packet[VideoStream]", rate: float) -> bool:
        """If not, and no other frame depends on it, the frame need not be decoded at all."""
        if (
            self.every_frame
            or not rate
            or self._is_avi
            or packet.pts is None
            or packet.time_base is None
        ):
            return True
        time = float(packet.pts * packet.time_base) - self._origin
        step = float((packet.duration or 0) * packet.time_base)
        if abs(step - self._frame_seconds) > _TIME_SLACK:
            return True
        return slot_of(time, rate) != slot_of(time - step - _TIME_SLACK, rate)


def slot_of(time: float, rate: float) -> int:
    """Which 1/`rate` of a second a frame falls in."""
    return math.floor((time + _TIME_SLACK) * rate)
