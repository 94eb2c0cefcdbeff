"""Video with boxes: each observation's clip, and the whole survey."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from sewerlens.core.decoding import Array
from sewerlens.core.drawing import draw_boxes
from sewerlens.survey.records import Box
from sewerlens.survey.scan.frame_cache import FrameCache
from sewerlens.survey.scan.previews import SECONDS_AFTER
from sewerlens.survey.tracking.observe import best_sighting
from sewerlens.survey.tracking.tracks import Track
from sewerlens.video.frame import PREVIEW_RATE
from sewerlens.video.reader import VideoReader
from sewerlens.video.writer import VideoWriter

_ANNOTATED_RATE = 8
_CLIP_QUALITY = 31


def save_clip(frame_cache: FrameCache, track: Track, rate: float, path: Path) -> None:
    """A few seconds around the track's best frame."""
    best = best_sighting(track).sample
    frames = list(frame_cache.around(best.time))
    with VideoWriter(path, PREVIEW_RATE, _CLIP_QUALITY, "ultrafast") as writer:
        for frame in frames:
            box, scale = _box_at(track, frame.time, rate), frame.pixels.shape[1] / best.size[0]
            pixels = _outlined(frame.pixels, box, scale) if box else frame.pixels
            writer.add(pixels, frame.time - frames[0].time)
        # Frames of a standing camera were not kept, so the last one is held.
        writer.add(pixels, best.time + SECONDS_AFTER - frames[0].time)


def save_annotated(source: Path, tracks: Sequence[Track], rate: float, path: Path) -> None:
    """The whole survey, with the boxes of its observations."""
    with VideoReader(source) as video, VideoWriter(path, _ANNOTATED_RATE) as writer:
        for frame in video.frames(_ANNOTATED_RATE):
            in_view = _in_view(tracks, frame.time)
            boxes = ((_box_at(track, frame.time, rate), track.label) for track in in_view)
            shown = [(box, label, label) for box, label in boxes if box]
            writer.add(draw_boxes(frame.pixels, shown) if shown else frame.pixels, frame.time)


def _in_view(tracks: Sequence[Track], time: float) -> Iterable[Track]:
    begun = itertools.takewhile(lambda track: track.sightings[0].sample.time <= time, tracks)
    return (track for track in begun if time <= track.sightings[-1].sample.time)


def _outlined(small: Array, box: Box, scale: float) -> Array:
    """A thin line only, so that the clip shows the defect and not a label."""
    x1, y1, x2, y2 = (round(corner * scale) for corner in box)
    return cv2.rectangle(small.copy(), (x1, y1), (x2, y2), (255, 255, 255), 1)


def _box_at(track: Track, time: float, rate: float) -> Box | None:
    """Glides between two sightings, unless the camera moved for long without one."""
    after = bisect.bisect_left(track.sightings, time - 1e-3, key=lambda seen: seen.sample.time)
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
