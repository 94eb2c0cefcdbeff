"""The one pass over all of a survey's footage."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

from sewerlens.core.pipeline import in_order
from sewerlens.survey.distance.reading import start_reading
from sewerlens.survey.scan.camera import find_centre
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.footage import (
    Footage,
    FootageFiles,
    StillsFootage,
    VideoFootage,
    as_text,
)
from sewerlens.survey.scan.frame_cache import ReportPicture, report_picture
from sewerlens.survey.scan.frames import ScannedFrame, progress_of
from sewerlens.survey.scan.looks import Look, in_pairs, new_looks, show_the_same
from sewerlens.survey.scan.novelty import NoveltyMeter
from sewerlens.survey.scan.pacing import Neighbour, Sample
from sewerlens.survey.scan.previews import Preview
from sewerlens.survey.scan.stills import Still
from sewerlens.survey.scan.stored import CounterSearch, Sampling, Scan
from sewerlens.video.frame import Frame
from sewerlens.video.reader import read_in_groups

_LATE_AHEAD = 8
# A copy that was not at least halved saves nothing.
_SMALLER_SHARE = 0.75

OnAnchor = Callable[[Frame | Still], None]


class _Job(NamedTuple):
    """A frame on its way through the models, and the frames that came before it.

    `jpeg` is what the models get, and `picture` what a report would keep, if that is decoded.
    """

    scanned: ScannedFrame
    jpeg: bytes
    picture: ReportPicture | None
    previews: tuple[Preview, ...]
    neighbours: tuple[Neighbour, ...]


def scan_footage(
    files: FootageFiles,
    detectors: Detectors,
    sampling: Sampling,
    search: CounterSearch | None,
    on_inspected: Callable[[ScannedFrame, ReportPicture | None, tuple[Preview, ...]], None],
    on_progress: Callable[[float], None],
    on_start: Callable[[], None] = lambda: None,
    on_anchor: OnAnchor = lambda frame: None,
) -> Scan:
    """Inspect the frames that show something new, reading the counter on the way.

    A frame between two close ones that show the same, or nothing even weakly, is spared: whatever
    it alone showed would be a flicker. A strong detection in one frame alone is looked for in the
    frames just before and after it. Both go by the models' own thresholds, so that the scan is
    the same whatever the user's is.

    Args:
        files: The footage.
        detectors: The models.
        sampling: How to take frames.
        search: Where to look for the counter, or None if it is not wanted.
        on_inspected: Gets each inspected frame in order, its picture if that needs no more
            decoding, and the previews before it.
        on_progress: Gets the share that is done.
        on_start: Is called first, and again if a damaged video has to be scanned anew.
        on_anchor: Gets each sampled frame that is decoded in any case, and each still.
    """

    def scan(footage: Footage, length: float) -> Scan:
        on_start()
        sampled: list[ScannedFrame] = []
        novelty, stills = NoveltyMeter(), bool(files.stills)
        with (
            closing(start_reading(search, stills=stills)) as counter,
            closing(footage.samples(sampling.fps)) as samples,
        ):

            def on_sampled(look: Look) -> None:
                frame = look.sample.frame
                sampled.append(look.scanned)
                counter.look(look.scanned, (lambda: look.pixels) if frame.has_pixels else None)
                if look.sample.is_anchor:
                    on_anchor(frame)

            looks = new_looks(samples, on_sampled, stills=stills)
            for job in _with_neighbours(_answered(looks, detectors), detectors, sampled):
                novelty.add(job.scanned, job.jpeg)
                on_inspected(job.scanned, job.picture, job.previews)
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

    if files.stills:
        return scan(StillsFootage(files.stills), len(files.stills))
    return read_in_groups(files.path, lambda video: scan(VideoFootage(video), video.duration or 0))


def _job(look: Look, detectors: Detectors) -> _Job | None:
    """None if the frame, now that it is decoded, shows no pipe."""
    if not look.shows_pipe:
        return None
    sample, scanned, frame = look.sample, look.scanned, look.sample.frame
    scanned.centre = find_centre(look.small, scanned.size)
    small = frame.small()
    picture: ReportPicture | None = None
    if min(small.size) < _SMALLER_SHARE * min(frame.size) and detectors.is_enough(small.size):
        jpeg = report_picture(small.pixels())
        if frame.has_pixels:
            picture = cache(lambda: report_picture(frame.pixels()))
    else:
        jpeg = report_picture(look.pixels)
        picture = partial(bytes, jpeg)
    return _Job(scanned, jpeg, picture, sample.previews, sample.neighbours)


def _answer(look: Look, detectors: Detectors) -> _Job | None:
    if job := _job(look, detectors):
        detectors.inspect(job.scanned, job.jpeg)
    return job


def _answered(looks: Iterable[Look], detectors: Detectors) -> Iterator[_Job]:
    """The looks that are not spared, in order, with their detections."""

    def answered(asked: _Job | Look) -> _Job | None:
        return _answer(asked, detectors) if isinstance(asked, Look) else asked

    return filter(None, in_order(answered, _not_spared(looks, detectors), _LATE_AHEAD))


def _not_spared(looks: Iterable[Look], detectors: Detectors) -> Iterator[_Job | Look]:
    """Each job that has its answer, and each look that was held back and must now have one."""
    pairs = ((between, _job(look, detectors)) for between, look in in_pairs(looks))
    jobs = ((job.scanned, job.jpeg, job, between) for between, job in pairs if job)
    last: ScannedFrame | None = None
    for scanned, _, job, between in detectors.fill(jobs):
        previews = job.previews
        if between and not (last and show_the_same(last, scanned)):
            yield between
        elif between:
            between.scanned.skipped = "spared"
            scanned.moved |= between.scanned.moved
            previews = between.sample.previews + previews
        last = scanned
        yield job._replace(previews=previews)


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
            look = Look(Sample(frame, roll=scanned.roll))
            if not (near_job := _answer(look, detectors)):
                continue
            if advance is not None and scanned.advance is not None:
                look.scanned.advance = round(advance - taken, 2)
                scanned.advance, taken = round(scanned.advance - advance + taken, 2), advance
            look.scanned.moved = scanned.moved
            sampled.append(look.scanned)
            yield near_job
        yield job
        last_labels, was_lone = labels, is_lone


def _strong_labels(job: _Job | None) -> set[str]:
    return {found.label for found in job.scanned.seen if found.strong} if job else set()
