"""A video as groups of packets, each from one key frame to the next, that are decoded apart.

So a group that nobody asks for is never decoded, and several can be decoded at once. This holds
only for sound video whose packets tell their times. Any other raises `NotInGroupsError`.
"""

import itertools
import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import cast

import av
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from sewerlens.video.clock import FrameClock
from sewerlens.video.frame import Frame, Kind
from sewerlens.video.packets import VideoPacket, looks_sound
from sewerlens.video.picture import PictureConverter

_CODECS = ("h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "mjpeg")
_SETTINGS = ("extradata", "width", "height", "codec_tag", "colorspace", "color_range")
# A group is held in memory, with what is wanted of its frames.
_MOST_PACKETS, _MOST_BYTES = 640, 64 << 20
_MOST_REORDERED_FRAMES = 17
# This many decoders may wait in the middle of a group, in case later frames are wanted too.
_PLACES_KEPT = 2


class NotInGroupsError(Exception):
    """The video must be decoded from end to end, which also tells where it is damaged."""


class Group:
    """The packets that its frames need, in the order of decoding. Each `pts` is a frame's number.

    Attributes:
        time: That of its key frame.
    """

    def __init__(self, packets: list[VideoPacket], decoders: "Decoders") -> None:
        self.packets = packets
        self.time = 0.0
        self._decoders = decoders

    def decode(self, wanted: Mapping[Frame, bool], *, is_done: bool = False) -> None:
        """Fill the frames, with pixels where marked True. `is_done` if no more will follow."""
        self._decoders.decode(self, wanted, is_done=is_done)


class Decoders:
    """Single-threaded decoders for one stream, of which at most `count` work at once."""

    def __init__(self, template: VideoCodecContext, count: int) -> None:
        self._name = template.name
        self._settings = {name: getattr(template, name) for name in _SETTINGS}
        self._idle: list[_Decoder] = []
        self._choosing, self._working = threading.Lock(), threading.Semaphore(count)

    def decode(self, group: Group, wanted: Mapping[Frame, bool], *, is_done: bool) -> None:
        """As `Group.decode`."""
        with self._working:
            decoder = self._take(group, min(frame.number for frame in wanted))
            try:
                decoder.fill(group, wanted, is_done=is_done)
            except av.FFmpegError as error:
                raise NotInGroupsError from error
            with self._choosing:
                self._idle.append(decoder)

    def close(self) -> None:
        """Free them now. Each keeps room for all its frames, and its group refers back to here."""
        with self._choosing:
            self._idle.clear()

    def _take(self, group: Group, number: int) -> "_Decoder":
        """One that is on its way to that frame, or else one that has no place to lose."""
        with self._choosing:
            suited = [decoder for decoder in self._idle if decoder.can_reach(group, number)]
            suited += [decoder for decoder in self._idle if decoder.group is None]
            if suited := suited or self._idle[:-_PLACES_KEPT]:
                self._idle.remove(suited[0])
                return suited[0]
        context = cast("VideoCodecContext", av.CodecContext.create(self._name, "r"))
        for name, value in self._settings.items():
            setattr(context, name, value)
        context.thread_count = 1
        return _Decoder(context)


class _Decoder:
    """A decoder, and how far it has come in which `group`."""

    def __init__(self, context: VideoCodecContext) -> None:
        self.group: Group | None = None
        self._context = context
        self._fed, self._shown = 0, -1

    def can_reach(self, group: Group, number: int) -> bool:
        return group is self.group and number > self._shown

    def fill(self, group: Group, wanted: Mapping[Frame, bool], *, is_done: bool) -> None:
        waiting = {frame.number: frame for frame in wanted}
        if not self.can_reach(group, min(waiting)):
            self._context.flush_buffers()
            self.group, self._fed, self._shown = group, 0, -1
        # Frames come out some packets late. Ending the group at once saves decoding those.
        unfed, last = (
            {packet.pts for packet in group.packets[self._fed :]} & {*waiting},
            max(waiting),
        )
        while waiting:
            if self.group is None:
                raise NotInGroupsError
            packet = None
            if self._fed < len(group.packets) and (unfed or not is_done):
                packet, self._fed = group.packets[self._fed], self._fed + 1
                is_passed = packet.pts not in waiting and (packet.pts or 0) < last
                self._context.skip_frame = "NONREF" if is_passed else "DEFAULT"
                unfed.discard(packet.pts)
            else:
                self.group = None
            for decoded in self._context.decode(packet):
                if decoded.is_corrupt or decoded.pts is None or decoded.pts <= self._shown:
                    raise NotInGroupsError
                self._shown = decoded.pts
                if frame := waiting.pop(decoded.pts, None):
                    frame.fill(decoded, keeps_pixels=wanted[frame])
        if is_done:
            self.group = None


def grouped_frames(
    stream: VideoStream,
    packets: Iterable["VideoPacket | None"],
    clock: FrameClock,
    converter: PictureConverter,
    decoders: Decoders,
) -> Iterator[Frame]:
    """Every frame in the order of showing, and none decoded yet."""
    is_avi = stream.container.format.name == "avi"
    may_reorder = stream.codec_context.has_b_frames
    if stream.codec_context.name not in _CODECS or (is_avi and may_reorder):
        raise NotInGroupsError
    tick, numbers = stream.time_base or 0, itertools.count()
    earlier: Group | None = None
    for own in _split(packets):
        stamps = [packet.dts if is_avi else packet.pts for packet in own]
        if may_reorder and None in stamps:
            raise NotInGroupsError
        seconds = [None if at is None else at * tick.numerator / tick.denominator for at in stamps]
        kinds = _kinds([at or 0 for at in seconds], clock.frame_seconds)
        order = sorted(range(len(own)), key=lambda at: (seconds[at] or 0) if may_reorder else 0)
        if earlier is None:
            _show_first_frame(stream.codec_context, own[0], converter)
        group = Group(own.copy(), decoders)
        for at in order:
            own[at].pts = next(numbers)
        # Frames that are shown before the key frame refer to the group before it too.
        early = order[: order.index(0)]
        if earlier and early:
            earlier.packets += own[: max(early) + 1]
        for at in order:
            packet, home = own[at], earlier if at in early else group
            if home and not packet.is_discard:
                duration = (packet.duration or 0) * tick.numerator / tick.denominator
                time = clock.next(seconds[at], duration)
                group.time = group.time if at else time
                yield Frame(time, kinds[at], converter, home, packet.pts or 0, packet.size)
        earlier = group


def _split(packets: Iterable["VideoPacket | None"]) -> Iterator[list[VideoPacket]]:
    group: list[VideoPacket] = []
    size = 0
    for packet in packets:
        if packet is None:
            raise NotInGroupsError
        if not packet.size:
            continue
        if packet.is_keyframe and group:
            yield group
            group, size = [], 0
        group.append(packet)
        size += packet.size
        is_too_long = len(group) > _MOST_PACKETS or size > _MOST_BYTES
        if is_too_long or not group[0].is_keyframe or not looks_sound(packet):
            raise NotInGroupsError
    if group:
        yield group


def _kinds(stamps: list[float], frame_seconds: float) -> list[Kind]:
    """A frame that is shown before one that was decoded earlier looks both ways."""
    kinds, latest = [], -math.inf
    for stamp in stamps:
        if stamp < latest - _MOST_REORDERED_FRAMES * frame_seconds:
            raise NotInGroupsError  # The timestamps start again in the middle of the group.
        kinds.append(Kind.BOTH_WAYS if stamp < latest else Kind.FORWARD)
        latest = max(latest, stamp)
    return [Kind.KEY, *kinds[1:]]


def _show_first_frame(
    context: VideoCodecContext, packet: VideoPacket, converter: PictureConverter
) -> None:
    """The converter goes by the first frame's size and rotation, whichever is wanted first."""
    context.thread_count = 1
    whole = av.Packet(bytes(packet))  # Without the mark of a frame that an edit has cut off.
    try:
        [first] = [*context.decode(whole), *context.decode(None)]
    except (av.FFmpegError, ValueError) as error:
        raise NotInGroupsError from error
    converter.size(first)
