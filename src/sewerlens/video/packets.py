"""A video stream's packets, with a mark wherever the container lost some."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias, cast

import av
from av.container import InputContainer
from av.stream import Stream
from av.video.stream import VideoStream

from sewerlens.video.parts import read_bytes

VideoPacket: TypeAlias = "av.Packet[VideoStream]"

# These have no index of their packets, so FFmpeg steps over damage without a word.
_SILENT_FORMATS = ("mpegts", "mpeg", "matroska,webm")
_FRAMING_SHARE = 1.15
_FRAMING_BYTES = 600
_STEADY_PACKETS = 8
_REORDERED_FRAMES = 5
# Lost frames took at least this share of the usual bytes. A recorder's pause takes none.
_LEAST_LOST_SHARE = 0.02
_AVI_CHUNK_HEADER_BYTES = 8
_JOIN_WITHIN_PACKETS = 3
_JOIN_SECONDS = 1.0
_ZEROED = bytes(256)
_JPEG_START = b"\xff\xd8"
_HIGHEST_START_CODE = 0x1FF


def video_packets(
    path: Path, container: InputContainer, stream: VideoStream, frame_seconds: float
) -> Iterator["VideoPacket | None"]:
    """Every packet of the stream, with None before the first one after a loss."""
    packets = container.demux()
    checked: Iterator[av.Packet[Stream] | None]
    if container.format.name == "avi":
        checked = _checked_by_index(path, packets, stream)
    elif container.format.name in _SILENT_FORMATS:
        checked = _checked_by_times(packets, stream, frame_seconds)
    else:
        checked = packets
    own = _until_error(checked, stream)
    if container.format.name == "mpegts":
        return _without_corrupt_but_at_joins(own)
    return (None if packet is None or packet.is_corrupt else packet for packet in own)


def looks_sound(packet: VideoPacket) -> bool:
    """Without decoding: whether it begins as a frame does, and holds no sector that was zeroed.

    A frame begins with a start code, the length of its first part, or JPEG's mark. It may end in
    any number of zeros, with which encoders fill up a constant bit rate.
    """
    data = bytes(packet)
    start = int.from_bytes(data[:4])
    begins_well = 0 < start <= max(len(data), _HIGHEST_START_CODE) or data[:2] == _JPEG_START
    zeros = data.find(_ZEROED)
    return begins_well and (zeros < 0 or data.count(0, zeros) == len(data) - zeros)


def _until_error(
    packets: Iterator["av.Packet[Stream] | None"], stream: VideoStream
) -> Iterator["VideoPacket | None"]:
    try:
        for packet in packets:
            if packet is None or packet.stream is stream:
                yield cast("VideoPacket | None", packet)
    except av.FFmpegError:
        yield None


def _without_corrupt_but_at_joins(
    packets: Iterator["VideoPacket | None"],
) -> Iterator["VideoPacket | None"]:
    """A recorder that starts again also restarts its packet count, which looks like a loss.

    Unlike a loss, that leads straight to a key frame at quite another time.
    """
    for packet in packets:
        if packet is None or not packet.is_corrupt:
            yield packet
            continue
        following = list(itertools.islice(packets, _JOIN_WITHIN_PACKETS))
        is_join = None not in following and any(
            later and later.is_keyframe and _seconds_between(packet, later) > _JOIN_SECONDS
            for later in following
        )
        for held in (packet, *following):
            yield held if is_join or (held and not held.is_corrupt) else None


def _seconds_between(first: VideoPacket, second: VideoPacket) -> float:
    if first.dts is None or second.dts is None or first.time_base is None:
        return 0
    return float(abs(second.dts - first.dts) * first.time_base)


def _checked_by_times(
    packets: Iterator["av.Packet[Stream]"], stream: VideoStream, frame_seconds: float
) -> Iterator["av.Packet[Stream] | None"]:
    """A loss shows as a hole in steady timestamps, across bytes that no packet accounts for.

    A hole alone is only a variable frame rate, and such bytes alone are padding.
    """
    last_time = last_position = None
    longest_step = 1.9 * frame_seconds
    steady = accounted = video_bytes = count = 0
    hole = latest_shown = 0.0
    for packet in packets:
        if packet.stream is stream:
            video_bytes, count = video_bytes + packet.size, count + 1
            if packet.dts is not None and packet.time_base:
                time = float(packet.dts * packet.time_base)
                if last_time is not None and time - last_time > longest_step:
                    hole += time - last_time if steady >= _STEADY_PACKETS else 0
                    steady = 0
                last_time, steady = time, steady + 1
            elif last_time is not None:
                last_time += frame_seconds
            # Matroska's decoding times are guessed, and show a hole only some packets later.
            if packet.pts is not None and packet.time_base:
                shown = float(packet.pts * packet.time_base)
                is_leap = shown - latest_shown > _REORDERED_FRAMES * frame_seconds
                if is_leap and packet.is_keyframe and steady >= _STEADY_PACKETS:
                    hole = max(hole, shown - latest_shown)
                latest_shown = max(latest_shown, shown)
            # Of the small frames that share one of the container's packets, only one has a place.
            if packet.pos is not None:
                if hole and last_position is not None:
                    unexplained = packet.pos - last_position - accounted * _FRAMING_SHARE
                    usual = hole / frame_seconds * video_bytes / count
                    if unexplained > max(_FRAMING_BYTES, _LEAST_LOST_SHARE * usual):
                        yield None
                last_position, accounted, hole = packet.pos, 0, 0.0
        accounted += packet.size
        yield packet


def _checked_by_index(
    path: Path, packets: Iterator["av.Packet[Stream]"], stream: VideoStream
) -> Iterator["av.Packet[Stream] | None"]:
    """AVI has no timestamps: FFmpeg counts the frames that it finds, so it is early after a loss.

    The index has the true times. Where it is missing, nothing after a loss can be timed.
    """
    index = {
        entry.pos + _AVI_CHUNK_HEADER_BYTES: (number, entry.timestamp)
        for number, entry in enumerate(stream.index_entries)
    }
    last_number, last_end, indexed_to = -1, None, max(index, default=0)
    for packet in packets:
        if packet.pos is None:
            yield packet
            continue
        if packet.stream is stream and packet.pos in index:
            number, packet.dts = index[packet.pos]
            if number > last_number + 1:
                yield None
            last_number = number
        elif packet.pos > indexed_to and _is_chunk_missing(path, last_end, packet.pos):
            yield None
            return
        last_end = packet.pos + packet.size + packet.size % 2
        yield packet


def _is_chunk_missing(path: Path, last_end: int | None, position: int) -> bool:
    """Whether what lies between two packets is not a chunk, such as padding or a list's header."""
    if last_end is None or position - last_end <= _AVI_CHUNK_HEADER_BYTES:
        return False
    return not read_bytes(path, last_end, 4).strip().isalnum()
