"""The one pass over all of a survey's footage."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels
from sewerlens.survey.distance.sources import DistanceSource
from sewerlens.survey.scan.camera import Motion, find_centre, is_same_scene
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.filmstrip import Filmstrip
from sewerlens.survey.scan.frame_cache import FrameCache
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.video.picture import is_blank, thumbnail
from sewerlens.video.reader import Preview, TimedFrame

# A camera that has just stopped is usually looking at something, so a pause's first frames are
# inspected. After that one is enough now and then, in case of a change too small to notice.
_INSPECTED_AFTER_STOPPING_SECONDS = 1.1
_STILL_REFRESH_SECONDS = 5.0
# Stills count as a second apart, so none of them is ever spared.
_SPARED_WITHIN_SECONDS = 1.2
_LATE_IN_FLIGHT = 6
_JPEG_QUALITY = 90

_Job = tuple[ScannedFrame, bytes, tuple[Preview, ...]]


@dataclass
class Scan:
    """The inspected frames, the (time, is blank) of every sampled one, and how many were spared."""

    samples: list[ScannedFrame] = field(default_factory=list)
    timeline: list[tuple[float, bool]] = field(default_factory=list)
    spared: int = 0


class _Look(NamedTuple):
    """A frame that shows something new."""

    frame: TimedFrame
    small: Pixels
    moved: bool
    cut: bool

    def job(self) -> _Job:
        pixels = self.frame.pixels
        size = (pixels.shape[1], pixels.shape[0])
        centre = find_centre(self.small, size)
        sample = ScannedFrame(self.frame.time, size, [], centre, self.moved, self.cut)
        return sample, encode_pixels(pixels, _JPEG_QUALITY), self.frame.previews


def scan(
    frames: Iterable[TimedFrame],
    detectors: Detectors,
    distance_source: DistanceSource,
    filmstrip: Filmstrip,
    frame_cache: FrameCache,
    on_frame: Callable[[float], None],
    *,
    stills: bool,
) -> Scan:
    """Inspect the frames that show something new, reading the distance on the way.

    A frame between two close ones that show nothing, not even weakly, is spared: whatever it
    alone showed would be a flicker.
    """
    result = Scan()

    looks = _looks(frames, distance_source, result, on_frame, stills)
    for sample, jpeg, previews in _answered(looks, detectors, result):
        result.samples.append(sample)
        frame_cache.add(sample, jpeg, previews)
        if sample.moved:
            filmstrip.offer(sample, jpeg)
    return result


def _answered(looks: Iterable[_Look], detectors: Detectors, result: Scan) -> Iterator[_Job]:
    """The looks that are not spared, in order, with their detections."""

    def answer(job: _Job) -> _Job:
        job[0].seen = detectors.detect(job[1])
        return job

    jobs = ((*look.job(), between) for between, look in _in_pairs(looks))
    last_showed = False
    pool = ThreadPoolExecutor(_LATE_IN_FLIGHT)
    try:
        waiting: deque[Future[_Job] | _Job] = deque()
        for sample, jpeg, previews, between in detectors.fill(jobs):
            if between and (sample.seen or last_showed):
                waiting.append(pool.submit(answer, between.job()))
            elif between:
                result.spared += 1
                sample.moved |= between.moved
                previews = between.frame.previews + previews
            waiting.append((sample, jpeg, previews))
            last_showed = bool(sample.seen)
            while len(waiting) > 2 * _LATE_IN_FLIGHT:
                yield _settled(waiting.popleft())
        yield from map(_settled, waiting)
    finally:  # Ctrl-C must not wait for requests that are being retried.
        pool.shutdown(wait=False, cancel_futures=True)


def _settled(job: "Future[_Job] | _Job") -> _Job:
    return job.result() if isinstance(job, Future) else job


def _looks(
    frames: Iterable[TimedFrame],
    distance_source: DistanceSource,
    result: Scan,
    on_frame: Callable[[float], None],
    stills: bool,
) -> Iterator[_Look]:
    motion = Motion()
    moved_at = looked_at = 0.0
    for frame in frames:
        on_frame(frame.time)
        small = thumbnail(frame.pixels)
        blank = is_blank(small)
        result.timeline.append((frame.time, blank))
        distance_source.look(frame, blank=blank)
        if blank:
            continue
        cut = stills and motion.last is not None and not is_same_scene(motion.last, small)
        moved = motion.has_moved(small, always=stills)
        if moved:
            moved_at = frame.time
        has_just_stopped = frame.time - moved_at <= _INSPECTED_AFTER_STOPPING_SECONDS
        if has_just_stopped or frame.time - looked_at >= _STILL_REFRESH_SECONDS:
            looked_at = frame.time
            yield _Look(frame, small, moved, cut)


def _in_pairs(looks: Iterable[_Look]) -> Iterator[tuple[_Look | None, _Look]]:
    """Each frame that must be inspected, after the one before it that may be spared, if any."""
    held: _Look | None = None
    last_time = -math.inf
    for look in looks:
        if held and look.frame.time - last_time > _SPARED_WITHIN_SECONDS:
            yield None, held
            last_time, held = held.frame.time, None
        if held is None and look.frame.time - last_time < _SPARED_WITHIN_SECONDS:
            held = look
        else:
            yield held, look
            held, last_time = None, look.frame.time
    if held:
        yield None, held
