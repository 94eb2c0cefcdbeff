"""The one pass over all of a survey's footage."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import NamedTuple

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels
from sewerlens.survey.distance.reading import CounterReadings, start_reading
from sewerlens.survey.scan.camera import Motion, find_centre, is_same_scene
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.footage import (
    Footage,
    FootageFiles,
    StillsFootage,
    VideoFootage,
    as_text,
)
from sewerlens.survey.scan.frame_cache import JPEG_QUALITY, fingerprint
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.stored import CounterSearch, Sampling, Scan
from sewerlens.video.picture import is_blank, thumbnail
from sewerlens.video.reader import Preview, TimedFrame, VideoReader

# A camera that has just stopped is usually looking at something, so a pause's first frames are
# inspected. After that one is enough now and then, in case of a change too small to notice.
_INSPECTED_AFTER_STOPPING_SECONDS = 1.1
_STILL_REFRESH_SECONDS = 5.0
# Stills count as a second apart, so none of them is ever spared.
_SPARED_WITHIN_SECONDS = 1.2
_LATE_IN_FLIGHT = 6

_Job = tuple[ScannedFrame, bytes, tuple[Preview, ...]]


class _Look(NamedTuple):
    """A frame that shows something new."""

    frame: TimedFrame
    small: Pixels
    scanned: ScannedFrame

    def job(self) -> _Job:
        self.scanned.centre = find_centre(self.small, self.scanned.size)
        return self.scanned, encode_pixels(self.frame.pixels, JPEG_QUALITY), self.frame.previews


def scan_footage(
    files: FootageFiles,
    detectors: Detectors,
    sampling: Sampling,
    search: CounterSearch | None,
    on_inspected: Callable[[ScannedFrame, bytes, tuple[Preview, ...]], None],
    on_progress: Callable[[float], None],
) -> Scan:
    """Inspect the frames that show something new, reading the counter on the way.

    A frame between two close ones that show nothing, not even weakly, is spared: whatever it
    alone showed would be a flicker. That goes by the models' own thresholds, so that the scan is
    the same whatever the user's is.

    Args:
        files: The footage.
        detectors: The models.
        sampling: How to take frames.
        search: Where to look for the counter, or None if it is not wanted.
        on_inspected: Gets each inspected frame in order, its JPEG, and the previews before it.
        on_progress: Gets the share that is done.
    """
    sampled: list[ScannedFrame] = []
    with ExitStack() as stack:
        footage: Footage
        if files.stills:
            footage, length = StillsFootage(files.stills), float(len(files.stills))
        else:
            footage = VideoFootage(stack.enter_context(VideoReader(files.path)))
            length = footage.reader.duration or 0
        counter = stack.enter_context(closing(start_reading(footage, search)))
        frames = stack.enter_context(closing(footage.frames(sampling.fps)))
        looks = _looks(frames, counter, sampled, stills=bool(files.stills))
        for job in _answered(looks, detectors):
            job[0].features = None
            on_inspected(*job)
            on_progress(job[0].time / length if length else 0)
        figures = counter.finish()
    for frame in sampled:
        frame.counter = figures.get(frame.time)
    return Scan(
        models=detectors.models,
        sampling=sampling,
        counter=search,
        frames=sampled,
        end_time=footage.reader.end_time if isinstance(footage, VideoFootage) else None,
        images=tuple(as_text(path.name) for path in files.stills),
        unread=tuple(footage.unread()),
        fault=footage.fault(),
    )


def _answered(looks: Iterable[_Look], detectors: Detectors) -> Iterator[_Job]:
    """The looks that are not spared, in order, with their detections."""

    def answer(job: _Job) -> _Job:
        detectors.inspect(job[0], job[1])
        return job

    jobs = ((*look.job(), between) for between, look in _in_pairs(looks))
    last_showed = False
    pool = ThreadPoolExecutor(_LATE_IN_FLIGHT)
    try:
        waiting: deque[Future[_Job] | _Job] = deque()
        for sample, jpeg, previews, between in detectors.fill(jobs):
            if between and (sample.shows_something or last_showed):
                waiting.append(pool.submit(answer, between.job()))
            elif between:
                between.scanned.skipped = "spared"
                sample.moved |= between.scanned.moved
                previews = between.frame.previews + previews
            waiting.append((sample, jpeg, previews))
            last_showed = sample.shows_something
            while len(waiting) > 2 * _LATE_IN_FLIGHT:
                yield _settled(waiting.popleft())
        yield from map(_settled, waiting)
    finally:  # Ctrl-C must not wait for requests that are being retried.
        pool.shutdown(wait=False, cancel_futures=True)


def _settled(job: "Future[_Job] | _Job") -> _Job:
    return job.result() if isinstance(job, Future) else job


def _looks(
    frames: Iterable[TimedFrame],
    counter: CounterReadings,
    sampled: list[ScannedFrame],
    *,
    stills: bool,
) -> Iterator[_Look]:
    """The frames that show something new. Every frame, new or not, is added to `sampled`."""
    motion = Motion()
    moved_at = looked_at = 0.0
    for frame in frames:
        small = thumbnail(frame.pixels)
        height, width = frame.pixels.shape[:2]
        scanned = ScannedFrame(frame.time, (width, height), fingerprint=fingerprint(small))
        sampled.append(scanned)
        scanned.unseen = "no picture" if is_blank(small) else None
        counter.look(frame, blank=bool(scanned.unseen))
        if scanned.unseen:
            continue
        scanned.cut = stills and motion.last is not None and not is_same_scene(motion.last, small)
        scanned.moved = motion.has_moved(small, always=stills)
        if scanned.moved:
            moved_at = frame.time
        has_just_stopped = frame.time - moved_at <= _INSPECTED_AFTER_STOPPING_SECONDS
        if has_just_stopped or frame.time - looked_at >= _STILL_REFRESH_SECONDS:
            looked_at = frame.time
            yield _Look(frame, small, scanned)
        else:
            scanned.skipped = "still"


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
