from contextlib import ExitStack
from fractions import Fraction

import av
import numpy as np

# H.264 as recorders write it: no B frames, and no extra key frame where the scene changes.
STEADY_GROUPS = {"bf": "0", "sc_threshold": "0"}


def write_video(
    path,
    pictures,
    codec="libx264",
    rate=25,
    times=None,
    options=None,
    pixel_aspect=None,
    rotation=0,
    audio_seconds=0,
    container=None,
):
    """Encode BGR pictures; `times` gives each its own timestamp, in seconds."""
    tick = Fraction(1, 1000) if times else Fraction(1, rate)
    with av.open(str(path), "w", format=container) as output:
        stream = output.add_stream(codec, rate, options or {})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.time_base = tick
        stream.codec_context.gop_size = 12
        if not codec.startswith("libx26"):
            stream.bit_rate = 3_000_000
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        if rotation:
            stream.set_display_rotation(rotation)
        sound = output.add_stream("mp2", 32000, layout="mono") if audio_seconds else None
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="bgr24")
            frame.pts, frame.time_base = round(times[index] / tick) if times else index, tick
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
        if sound:
            silence = np.zeros((1, 32000 * audio_seconds), np.int16)
            samples = av.AudioFrame.from_ndarray(silence, format="s16", layout="mono")
            samples.sample_rate, samples.pts = 32000, 0
            output.mux(sound.encode(samples))
            output.mux(sound.encode(None))
    return path


def join_tracks(path, *videos):
    """One file with each video as a track, in that order."""
    with av.open(str(path), "w") as output, ExitStack() as stack:
        sources = [stack.enter_context(av.open(str(video))) for video in videos]
        tracks = [output.add_stream_from_template(source.streams[0]) for source in sources]
        for source, track in zip(sources, tracks, strict=True):
            for packet in source.demux():
                if packet.size:
                    packet.stream = track
                    output.mux(packet)
    return path
