"""Streams a video's frames at a steady rate, and keeps account of what could not be read."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import av
from av.video.frame import PictureType

from sewerlens.core.contract import check_image_size
from sewerlens.core.cores import usable_cores
from sewerlens.core.decoding import Pixels
from sewerlens.core.errors import ImageError, VideoError
from sewerlens.core.pipeline import in_order
from sewerlens.video.clock import TIME_SLACK, FrameClock, slot_of
from sewerlens.video.container import camera_streams, main_stream, open_video, stream_seconds
from sewerlens.video.ending import is_cut_short
from sewerlens.video.frame import Frame, Kind
from sewerlens.video.groups import Decoders, NotInGroupsError, grouped_frames
from sewerlens.video.packets import VideoPacket, video_packets
from sewerlens.video.picture import PictureConverter

Result = TypeVar("Result")

# More than the cores, since frames wait on each other: with three, a tenth of the time is idle.
_DECODER_THREADS = 8
# Each holds its group's frames until their turn comes.
_MOST_GROUPS_AT_ONCE = 6
_LARGE_PIXELS = 1_000_000
# Containers round their length, and the last frame may be held a little.
_LENGTH_SLACK_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class TimedFrame:
    """BGR `pixels` [H, W, 3] in the display shape, at `time` seconds as a player shows it."""

    time: float
    pixels: Pixels


class VideoReader:
    """One pass over a file. After it, `gaps` holds the stretches that were damaged or missing.

    `notes` holds what else a user should know of how the file was read. If it `is_large`, few of
    its frames should be held at once. For `in_groups`, see `read_in_groups`.
    """

    def __init__(self, path: Path, *, in_groups: bool = False) -> None:
        self._path, self._in_groups = path, in_groups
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
        self._convert = PictureConverter(self._stream.sample_aspect_ratio)
        self._frame_seconds = 1 / float(self._stream.guessed_rate or 25)
        origin = (self._container.start_time or 0) / av.time_base
        self._clock = FrameClock(self._frame_seconds, origin, may_start_late=self._is_avi)
        self.is_large = decoder.width * decoder.height > _LARGE_PIXELS
        self.duration = self._declared_duration()
        self.gaps: list[tuple[float, float]] = []
        self.notes: list[str] = []
        self._decoders: Decoders | None = None
        if len(cameras := camera_streams(self._container)) > 1:
            self.notes.append(
                f"the file has {len(cameras)} video tracks; only track "
                f"{cameras.index(self._stream) + 1} was inspected"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._decoders:
            self._decoders.close()
        self._container.close()
        # Whatever FFmpeg cannot do with this file's frames is this file's failure alone.
        if isinstance(error, av.FFmpegError) and not isinstance(error, OSError):
            raise VideoError(f"video cannot be processed ({error.strerror})") from error

    @property
    def end_time(self) -> float:
        """Of the last frame that was read."""
        return self._clock.end_time

    def frames(self, rate: float) -> Iterator[TimedFrame]:
        """The first frame of each 1/`rate` seconds, or every frame if `rate` is 0."""
        last_slot = -1
        for time, frame in self._sound_frames(rate):
            if not rate or slot_of(time, rate) > last_slot:
                last_slot = slot_of(time, rate)
                yield TimedFrame(time, self._convert(frame))

    def timeline(self) -> Iterator[Frame]:
        """Every frame. In groups, none is decoded yet."""
        return self._grouped_frames() if self._in_groups else self._decoded_frames()

    def decode_ahead(self, wanted: Iterable[tuple[Frame, bool]]) -> Iterator[Frame]:
        """Those frames of the `timeline`, decoded several groups at a time.

        Each comes with whether it is to keep its pixels, or only a small copy.
        """

        def decoded(frames: dict[Frame, bool]) -> Iterable[Frame]:
            if group := next(iter(frames)).group:
                group.decode(frames, is_done=True)
            return frames

        if not self._in_groups:
            return (frame for frame, _ in wanted)
        groups = (dict(own) for _, own in itertools.groupby(wanted, lambda pair: pair[0].group))
        return itertools.chain.from_iterable(in_order(decoded, groups, _groups_at_once()))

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

    def _grouped_frames(self) -> Iterator[Frame]:
        if is_cut_short(self._path, self._container.format.name):
            raise NotInGroupsError
        self._decoders = decoders = Decoders(self._stream.codec_context, _groups_at_once())
        yield from grouped_frames(
            self._stream, self._packets(), self._clock, self._convert, decoders
        )
        if self._ends_early():
            raise NotInGroupsError

    def _decoded_frames(self) -> Iterator[Frame]:
        for time, decoded in self._sound_frames(0):
            kind = Kind.BOTH_WAYS if decoded.pict_type == PictureType.B else Kind.FORWARD
            frame = Frame(time, Kind.KEY if decoded.key_frame else kind, self._convert)
            frame.fill(decoded)
            yield frame

    def _sound_frames(self, rate: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Frames with their times. After damage, none is trusted before a key frame."""
        damaged = False
        for frame in self._decode(rate):
            if frame is None or frame.is_corrupt or (damaged and not frame.key_frame):
                damaged = True
                continue
            sound_until, time = self.end_time, self._time_of(frame)
            if damaged and time > sound_until + TIME_SLACK:
                self.gaps.append((sound_until, time))
            damaged = False
            yield time, frame
        if damaged or is_cut_short(self._path, self._container.format.name) or self._ends_early():
            self.gaps.append((self.end_time, max(self.duration or 0, self.end_time)))

    def _ends_early(self) -> bool:
        return (self.duration or 0) > self.end_time + _LENGTH_SLACK_SECONDS

    def _time_of(self, frame: av.VideoFrame) -> float:
        # AVI stores only decoding times, which come out in the order of showing, but late.
        stamp, tick = frame.dts if self._is_avi else frame.pts, frame.time_base or 0
        seconds = None if stamp is None or not tick else float(stamp * tick)
        return self._clock.next(seconds, float(frame.duration * tick))

    def _packets(self) -> Iterator["VideoPacket | None"]:
        return video_packets(self._path, self._container, self._stream, self._frame_seconds)

    def _decode(self, rate: float) -> Iterator[av.VideoFrame | None]:
        """Frames in the order of showing, with None wherever data was lost."""
        decoder = self._stream.codec_context
        decoder.thread_type, decoder.thread_count = "FRAME", _DECODER_THREADS
        for packet in self._packets():
            if packet is not None:
                decoder.skip_frame = "DEFAULT" if self._may_be_sampled(packet, rate) else "NONREF"
                with contextlib.suppress(av.FFmpegError):
                    yield from packet.decode()
                    continue
                yield None  # Threads tell of an error late, with later frames in hand.
            # Frames held back from before the loss must not end it.
            with contextlib.suppress(av.FFmpegError):
                yield from self._stream.decode(None)
            decoder.flush_buffers()
            yield None

    def _may_be_sampled(self, packet: VideoPacket, rate: float) -> bool:
        """If not, and no other frame depends on it, the frame need not be decoded at all."""
        if not rate or self._is_avi or packet.pts is None or packet.time_base is None:
            return True
        time = float(packet.pts * packet.time_base) - self._clock.origin
        step = float((packet.duration or 0) * packet.time_base)
        if abs(step - self._frame_seconds) > TIME_SLACK:
            return True
        return slot_of(time, rate) != slot_of(time - step - TIME_SLACK, rate)


def read_in_groups(path: Path, read: Callable[[VideoReader], Result]) -> Result:
    """`read` a video of which only the wanted frames are decoded.

    At the first sign of damage, or if its groups cannot be decoded apart, `read` is called a second
    time, with a reader that decodes every frame and so can tell what is lost.
    """
    with contextlib.suppress(NotInGroupsError), VideoReader(path, in_groups=True) as video:
        return read(video)
    with VideoReader(path) as video:
        return read(video)


def _groups_at_once() -> int:
    """One for each core, and one whose frames are being used."""
    return min(usable_cores() + 1, _MOST_GROUPS_AT_ONCE)
