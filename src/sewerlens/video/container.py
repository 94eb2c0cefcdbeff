"""Opens a video file, and only that file."""

from pathlib import Path

import av
from av.container import InputContainer

from sewerlens.core.errors import VideoError

# Playlists and concatenation scripts are left out: they make FFmpeg open other files and URLs.
_FORMATS = "mov,avi,mpeg,mpegts,mpegvideo,matroska,asf,flv,dv,mxf,ogg,h264,hevc,m4v"


def open_video(path: Path) -> InputContainer:
    """The file's container, which has at least one video stream."""
    try:
        if path.stat().st_size == 0:
            raise VideoError("video is empty")
        container = av.open(
            f"file:{path.absolute()}",
            container_options={"protocol_whitelist": "file", "format_whitelist": _FORMATS},
            metadata_errors="replace",
        )
    except (FileNotFoundError, PermissionError) as error:
        raise VideoError(str(error.strerror).lower()) from error
    except (av.FFmpegError, OSError) as error:
        raise VideoError("not a readable video, or cut short before its index") from error
    if not container.streams.video:
        container.close()
        raise VideoError("the file has no video stream")
    return container
