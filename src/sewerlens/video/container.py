"""Opens a video file, and nothing that the file points to."""

import re
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from sewerlens.core.errors import VideoError
from sewerlens.video.parts import JoinedFiles, parts_of

# Playlists and concatenation scripts are left out: they make FFmpeg open other files and URLs.
_FORMATS = (
    "mov,avi,mpeg,mpegts,mpegvideo,matroska,asf,flv,dv,mxf,ogg,h264,hevc,m4v,"
    "dhav,ifv,ivf,nut,rm,wtv"
)
_PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
# A track with a lower share of the longest one's length, or of the most frames, is a preview.
_LEAST_LENGTH_SHARE = 0.5
_LEAST_FRAME_SHARE = 0.1


def open_input(source: Any, **options: Any) -> InputContainer:
    """`av.open`, for reading. Recorders write their tags in any code page."""
    return av.open(source, "r", metadata_errors="replace", **options)


def open_video(path: Path) -> InputContainer:
    """The file's container, which has at least one video stream."""
    try:
        parts = parts_of(path)
        joined = JoinedFiles(parts)
        if not joined.size:
            raise VideoError("video is empty")
        container = open_input(
            joined if len(parts) > 1 else f"file:{path.absolute()}",
            container_options={"protocol_whitelist": "file", "format_whitelist": _FORMATS},
        )
    except av.FFmpegError as error:
        if isinstance(error, FileNotFoundError | PermissionError):
            raise VideoError(str(error.strerror).lower()) from error
        raise VideoError("not a readable video, or cut short before its index") from error
    except OSError as error:
        raise VideoError(str(error.strerror).lower()) from error
    if not container.streams.video:
        container.close()
        raise VideoError("the file has no video stream")
    return container


def holds_video(path: Path) -> bool:
    """Whether the file's content is moving pictures, whatever its name."""
    try:
        with open_video(path) as container:
            stream = main_stream(container)
            is_picture = stream.disposition & _PICTURES or stream.frames == 1
            return bool(_area(stream)) and not is_picture
    except VideoError:
        return False


def camera_streams(container: InputContainer) -> list[VideoStream]:
    """The video streams that are neither cover pictures nor previews."""
    streams = list(container.streams.video)
    streams = [stream for stream in streams if not stream.disposition & _PICTURES] or streams
    seconds = {stream: stream_seconds(container, stream) or 0 for stream in streams}
    shortest = _LEAST_LENGTH_SHARE * max(seconds.values())
    streams = [stream for stream in streams if not 0 < seconds[stream] < shortest]
    most = max(stream.frames for stream in streams)
    return [stream for stream in streams if not 0 < stream.frames < _LEAST_FRAME_SHARE * most]


def main_stream(container: InputContainer) -> VideoStream:
    """The survey camera's stream. A rear or deck camera gets fewer pixels, or else fewer bits."""

    def merit(stream: VideoStream) -> tuple[int, bool, int]:
        bit_rate = stream.codec_context.bit_rate if stream.codec_context else None
        return _area(stream), bool(stream.disposition & Disposition.default), bit_rate or 0

    return max(camera_streams(container), key=merit)


def stream_seconds(container: InputContainer, stream: VideoStream) -> float | None:
    """The length that the file states for this stream."""
    # Matroska gives a stream's own length only as a tag, which is the time of its end.
    tag = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    if tag and container.format.name.startswith("matroska"):
        hours, minutes, seconds = map(float, tag.groups())
        start = (container.start_time or 0) / av.time_base
        return 3600 * hours + 60 * minutes + seconds - start
    return (
        float(stream.duration * stream.time_base) if stream.duration and stream.time_base else None
    )


def _area(stream: VideoStream) -> int:
    decoder = stream.codec_context
    return decoder.width * decoder.height if decoder else 0
