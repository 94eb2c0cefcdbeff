"""The second look at a video: each observation's frame and clip, and the annotated survey."""

import bisect
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Array, Pixels
from sewerlens.detection.drawing import draw_boxes
from sewerlens.survey.observe import best_sighting, picture_key
from sewerlens.survey.records import Box, picture_file
from sewerlens.survey.tracks import Track
from sewerlens.video.reader import TimedFrame, VideoReader
from sewerlens.video.writer import VideoWriter

_SECONDS_BEFORE, _SECONDS_AFTER = 2.0, 1.5
_SMOOTH_RATE = 8
_CLIP_SIDE = 480
_CLIP_QUALITY = 29
_JPEG_QUALITY = 90


def save_picture(frame: TimedFrame, folder: Path) -> None:
    """Keep a frame, without boxes, with the report in `folder`."""
    path = folder / picture_file(picture_key(frame.time))
    if not path.exists():
        path.write_bytes(encode_pixels(frame.pixels, _JPEG_QUALITY))


def save_clips(video: VideoReader, clips: Mapping[Path, Track], rate: float, folder: Path) -> None:
    """Write each track's clip around its best frame, and keep that frame."""
    smooth = _smooth_rate(rate)
    moments = {path: best_sighting(track).sample.time for path, track in clips.items()}
    keys = {picture_key(time) for time in moments.values()}
    windows = {path: (at - _SECONDS_BEFORE, at + _SECONDS_AFTER) for path, at in moments.items()}
    waiting = sorted(windows, key=windows.__getitem__, reverse=True)
    with ExitStack() as everything:
        running: dict[Path, tuple[ExitStack, VideoWriter, float]] = {}
        for frame in video.excerpts(list(windows.values()), smooth):
            if picture_key(frame.time) in keys:
                save_picture(frame, folder)
            while waiting and windows[waiting[-1]][0] <= frame.time:
                path, stack = waiting.pop(), everything.enter_context(ExitStack())
                running[path] = (
                    stack,
                    stack.enter_context(VideoWriter(path, smooth, _CLIP_QUALITY)),
                    frame.time,
                )
            small, scale = _shrunk(frame.pixels)
            for path, (stack, writer, start) in list(running.items()):
                if frame.time > windows[path][1]:
                    stack.close()
                    del running[path]
                    continue
                box = _box_at(clips[path], frame.time, rate)
                writer.add(_outlined(small, box, scale) if box else small, frame.time - start)


def save_annotated(video: VideoReader, tracks: Sequence[Track], rate: float, path: Path) -> None:
    """The whole survey, with the boxes of its observations."""
    smooth = _smooth_rate(rate)
    with VideoWriter(path, smooth) as writer:
        for frame in video.excerpts([(0, math.inf)], smooth):
            boxes = (
                (_box_at(track, frame.time, rate), track.label)
                for track in _in_view(tracks, frame.time)
            )
            shown = [(box, label, label) for box, label in boxes if box]
            writer.add(draw_boxes(frame.pixels, shown) if shown else frame.pixels, frame.time)


def _smooth_rate(rate: float) -> float:
    """A multiple of the sampling rate, so that the sampled frames are met again."""
    return rate * math.ceil(_SMOOTH_RATE / rate)


def _in_view(tracks: Sequence[Track], time: float) -> Iterable[Track]:
    begun = itertools.takewhile(lambda track: track.sightings[0].sample.time <= time, tracks)
    return (track for track in begun if time <= track.sightings[-1].sample.time)


def _shrunk(pixels: Pixels) -> tuple[Array, float]:
    scale = min(1, _CLIP_SIDE / max(pixels.shape[:2]))
    smoothing = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=smoothing), scale


def _outlined(small: Array, box: Box, scale: float) -> Array:
    """A thin line only, so that the clip shows the defect and not a label."""
    x1, y1, x2, y2 = (round(corner * scale) for corner in box)
    return cv2.rectangle(small.copy(), (x1, y1), (x2, y2), (255, 255, 255), 1)


def _box_at(track: Track, time: float, rate: float) -> Box | None:
    """Glides between two sightings, unless the camera moved for long without one."""
    after = bisect.bisect_left(track.sightings, time - 1e-3, key=lambda one: one.sample.time)
    if after == len(track.sightings):
        return None
    later = track.sightings[after]
    if later.sample.time - time < 1e-3:
        return later.seen.box
    earlier = track.sightings[after - 1]
    gap = later.sample.time - earlier.sample.time
    if not after or (gap > 2.5 / rate and later.sample.moved):
        return None
    share = (time - earlier.sample.time) / gap
    return tuple(np.add(earlier.seen.box, share * np.subtract(later.seen.box, earlier.seen.box)))
