"""A video stream's packets, with a mark wherever the container lost some."""

from collections.abc import Iterator
from typing import cast

import av
from av.container import InputContainer
from av.video.stream import VideoStream

# These have no index of their packets, so FFmpeg steps over damage without a word.
_SILENT_FORMATS = ("mpegts", "mpeg", "matroska,webm")
_FRAMING_SHARE = 1.15
_FRAMING_BYTES = 600
_STEADY_PACKETS = 8


def video_packets(
    container: InputContainer, stream: VideoStream, frame_seconds: float
) -> Iterator["av.Packet[VideoStream] | None"]:
    """Every packet from the current position on, with None before the first one after a loss.

    A loss shows as a hole in steady timestamps, across bytes that no packet accounts for. A hole
    alone is only a variable frame rate.
    """
    is_silent = container.format.name in _SILENT_FORMATS
    last_time = last_position = None
    steady = accounted = 0
    try:
        for packet in container.demux():
            if packet.stream is not stream:
                accounted += packet.size
                continue
            if is_silent and packet.dts is not None and packet.time_base and packet.pos is not None:
                time = float(packet.dts * packet.time_base)
                if last_time is not None and last_position is not None:
                    hole = time - last_time > 1.9 * frame_seconds
                    unexplained = packet.pos - last_position - accounted * _FRAMING_SHARE
                    if hole and steady >= _STEADY_PACKETS and unexplained > _FRAMING_BYTES:
                        yield None
                    steady = 0 if hole else steady + 1
                last_time, last_position, accounted = time, packet.pos, 0
            accounted += packet.size
            yield None if packet.is_corrupt else cast("av.Packet[VideoStream]", packet)
    except av.FFmpegError:
        yield None
