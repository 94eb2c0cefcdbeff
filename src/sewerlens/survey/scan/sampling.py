"""The one pass over all of a survey's footage."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels
from sewerlens.core.pipeline import in_order
from sewerlens.survey.distance.reading import CounterReadings, start_reading
from sewerlens.survey.scan.camera import Motion, find_centre, is_same_scene, stands_out
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.footage import (
    Footage,
    FootageFiles,
    StillsFootage,
    VideoFootage,
    as_text,
)
from sewerlens.survey.scan.frame_cache import JPEG_QUALITY, fingerprint
from sewerlens.survey.scan.frames import ScannedFrame, progress_of
from sewerlens.survey.scan.novelty import NoveltyMeter
from sewerlens.survey.scan.pacing import LONGEST_STEP_RADII, Neighbour, Sample
from sewerlens.survey.scan.stored import CounterSearch, Sampling, Scan
from sewerlens.video.picture import thumbnail
from sewerlens.video.reader import Preview, TimedFrame, VideoReader
from sewerlens.video.visibility import why_unseen

# A camera that has just stopped is usually looking at something, so a pause's first frames are
# inspected. After that one is enough now and then, in case of a change too small to notice.
_INSPECTED_AFTER_STOPPING_SECONDS = 1.1
_STILL_REFRESH_SECONDS = 5.0
# Stills count as a second apart, so none of them is ever spared.
_SPARED_WITHIN_SECONDS = 1.2
_SPARED_WITHIN_RADII = 2 * LONGEST_STEP_RADII
_HURRIED_SECONDS = 0.3
_LATE_AHEAD = 12


class _Look(NamedTuple):
    """A frame that shows something new."""

    sample: Sample
    small: Pixels
    scanned: ScannedFrame

    def job(self) -> "_Job":
        self.scanned.centre = find_centre(self.small, self.scanned.size)
        frame = self.sample.frame
        jpeg = encode_pixels(frame.pixels, JPEG_QUALITY)
        return _Job(self.scanned, jpeg, frame.previews, self.sample.neighbours)


class _Job(NamedTuple):
    """A frame on its way through the models, and the frames that came before it."""

    scanned: ScannedFrame
    jpeg: bytes
    previews: tuple[Preview, ...]
    neighbours: tuple[Neighbour, ...]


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
    alone showed would be a flicker. A strong detection in one frame alone is looked for in the
    frames just before and after it. Both go by the models' own thresholds, so that the scan is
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
    novelty = NoveltyMeter()
    with ExitStack() as stack:
        footage: Footage
        if files.stills:
            footage, length = StillsFootage(files.stills), float(len(files.stills))
        else:
            footage = VideoFootage(stack.enter_context(VideoReader(files.path)))
            length = footage.reader.duration or 0
        counter = stack.enter_context(closing(start_reading(search, stills=bool(files.stills))))
        samples = stack.enter_context(closing(footage.samples(sampling.fps)))
        looks = _looks(samples, counter, sampled, stills=bool(files.stills))
        for job in _with_neighbours(_answered(looks, detectors), detectors, sampled):
            novelty.add(job.scanned, job.jpeg)
            on_inspected(job.scanned, job.jpeg, job.previews)
            on_progress(job.scanned.time / length if length else 0)
        novelty.finish()
        sampled.sort(key=lambda frame: frame.time)
        figures, doubt = counter.finish(progress_of(sampled))
    for frame in sampled:
        frame.counter = figures.get(frame.time)
    return Scan(
        models=detectors.models,
        sampling=sampling,
        counter=search,
        counter_doubt=doubt,
        frames=sampled,
        has_features=novelty.has_features,
        end_time=footage.reader.end_time if isinstance(footage, VideoFootage) else None,
        images=tuple(as_text(path.name) for path in files.stills),
        unread=tuple(footage.unread()),
        fault=footage.fault(),
        notes=tuple(footage.reader.notes) if isinstance(footage, VideoFootage) else (),
    )


def _answered(looks: Iterable[_Look], detectors: Detectors) -> Iterator[_Job]:
    """The looks that are not spared, in order, with their detections."""

    def answered(asked: tuple[_Job, bool]) -> _Job:
        job, is_late = asked
        return _answer(job, detectors) if is_late else job

    return in_order(answered, _not_spared(looks, detectors), _LATE_AHEAD)


def _not_spared(looks: Iterable[_Look], detectors: Detectors) -> Iterator[tuple[_Job, bool]]:
    """Each job, and whether it was held back and so has yet to be inspected."""
    pairs = ((between, look.job()) for between, look in _in_pairs(looks))
    jobs = ((job.scanned, job.jpeg, job, between) for between, job in pairs)
    last_showed = False
    for scanned, _, job, between in detectors.fill(jobs):
        previews = job.previews
        if between and (scanned.shows_something or last_showed):
            yield between.job(), True
        elif between:
            between.scanned.skipped = "spared"
            scanned.moved |= between.scanned.moved
            previews = between.sample.frame.previews + previews
        last_showed = scanned.shows_something
        yield job._replace(previews=previews), False


def _answer(job: _Job, detectors: Detectors) -> _Job:
    detectors.inspect(job.scanned, job.jpeg)
    return job


def _with_neighbours(
    jobs: Iterable[_Job], detectors: Detectors, sampled: list[ScannedFrame]
) -> Iterator[_Job]:
    """The jobs, and the frames on both sides of each strong detection that stands alone."""
    last_labels: set[str] = set()
    was_lone = False
    own, ahead = itertools.tee(jobs)
    for job, following in zip(
        own, itertools.chain(itertools.islice(ahead, 1, None), [None]), strict=False
    ):
        labels = _strong_labels(job)
        is_lone = bool(labels - last_labels - _strong_labels(following))
        wanted = job.neighbours[:was_lone] + job.neighbours[-1:][:is_lone]
        scanned, taken = job.scanned, 0.0
        for frame, advance in {near.frame.time: near for near in wanted}.values():
            sample = Sample(TimedFrame(frame.time, frame.pixels()), roll=scanned.roll)
            look = _look_at(sample)
            if advance is not None and scanned.advance is not None:
                look.scanned.advance = round(advance - taken, 2)
                scanned.advance, taken = round(scanned.advance - advance + taken, 2), advance
            if not look.scanned.unseen:
                look.scanned.moved = scanned.moved
                sampled.append(look.scanned)
                yield _answer(look.job(), detectors)
        yield job
        last_labels, was_lone = labels, is_lone


def _strong_labels(job: _Job | None) -> set[str]:
    return {found.label for found in job.scanned.seen if found.strong} if job else set()


def _look_at(sample: Sample) -> _Look:
    time, pixels = sample.frame.time, sample.frame.pixels
    small, (height, width) = thumbnail(pixels), pixels.shape[:2]
    scanned = ScannedFrame(time, (width, height), roll=sample.roll, fingerprint=fingerprint(small))
    scanned.unseen = why_unseen(small)
    scanned.advance = None if scanned.unseen else sample.advance
    return _Look(sample, small, scanned)


def _looks(
    samples: Iterable[Sample],
    counter: CounterReadings,
    sampled: list[ScannedFrame],
    *,
    stills: bool,
) -> Iterator[_Look]:
    """The frames that show something new. Every frame, new or not, is added to `sampled`."""
    motion = Motion()
    moved_at = looked_at = 0.0
    for look in map(_look_at, samples):
        scanned = look.scanned
        sampled.append(scanned)
        counter.look(scanned, look.sample.frame.pixels)
        if scanned.unseen:
            continue
        last = motion.last
        scanned.cut = stills and last is not None and not is_same_scene(last, look.small)
        scanned.moved = motion.has_moved(look.small, always=stills or bool(scanned.advance))
        if scanned.moved:
            moved_at = scanned.time
        has_just_stopped = scanned.time - moved_at <= _INSPECTED_AFTER_STOPPING_SECONDS
        if has_just_stopped or scanned.time - looked_at >= _STILL_REFRESH_SECONDS:
            looked_at = scanned.time
            yield look
        else:
            scanned.skipped = "still"


def _in_pairs(looks: Iterable[_Look]) -> Iterator[tuple[_Look | None, _Look]]:
    """Each frame that must be inspected, after the one before it that may be spared, if any."""
    last: _Look | None = None
    held: _Look | None = None
    for look in looks:
        if last and held and not _may_be_spared(last, held, look):
            yield None, held
            last, held = held, None
        if last and not held and look.scanned.time - last.scanned.time < _SPARED_WITHIN_SECONDS:
            held = look
        else:
            yield held, look
            last, held = look, None
    if held:
        yield None, held


def _may_be_spared(before: _Look, between: _Look, after: _Look) -> bool:
    """Whether the frames on its two sides show all that `between` does."""
    steps = between.scanned.advance, after.scanned.advance
    is_hurried = after.scanned.time - between.scanned.time < _HURRIED_SECONDS
    return (
        after.scanned.time - before.scanned.time <= _SPARED_WITHIN_SECONDS
        and sum(abs(step or 0) for step in steps) <= _SPARED_WITHIN_RADII
        and not (is_hurried and None in steps)
        and not stands_out(before.small, between.small, after.small)
    )
