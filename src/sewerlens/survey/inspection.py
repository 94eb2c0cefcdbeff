"""Inspects one survey, from its footage to a finished report."""

import hashlib
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from sewerlens.core.spreadsheet import write_csv
from sewerlens.survey.distance.log import read_log
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.distance.sources import choose_distance_source
from sewerlens.survey.records import Observation, Picture, Survey, clip_file, picture_file
from sewerlens.survey.report.clips import save_annotated, save_clip
from sewerlens.survey.report.folder import ANNOTATED_VIDEO, DISTANCES, drafting, write_report
from sewerlens.survey.scan.coverage import measure_coverage
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.filmstrip import Filmstrip
from sewerlens.survey.scan.footage import (
    Footage,
    FootageFiles,
    StillsFootage,
    VideoFootage,
    as_text,
)
from sewerlens.survey.scan.frame_cache import FrameCache
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.sampling import scan
from sewerlens.survey.settings import Settings
from sewerlens.survey.tracking.observe import best_sighting, observe, picture_key, rounded
from sewerlens.survey.tracking.tracker import Tracker
from sewerlens.survey.tracking.tracks import Track
from sewerlens.video.reader import VideoReader

_CLIP_THREADS = 4


def report_id(source_digest: str, detectors: Detectors, settings: Settings) -> str:
    """Equal for two runs only if they would give the same report."""
    log = read_log(settings.distance_log, settings.encoding) if settings.distance_log else None
    models = [(model.model_id, model.precision, model.min_score) for model in detectors.models]
    shaping = replace(settings, distance_log=None, min_score=None, fps=float(settings.fps))
    text = repr((source_digest, models, shaping, log))
    if detectors.codes:
        text += repr(detectors.codes)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def inspect_survey(
    source: FootageFiles,
    digest: str,
    out: Path,
    detectors: Detectors,
    settings: Settings,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Survey:
    """Write the report into `out`, replacing an earlier one only once the new one is whole."""
    with ExitStack() as stack:
        footage: Footage
        if source.stills:
            footage, length = StillsFootage(source.stills), float(len(source.stills))
        else:
            footage = VideoFootage(stack.enter_context(VideoReader(source.path)))
            length = footage.reader.duration or 0
        distance_source = stack.enter_context(closing(choose_distance_source(footage, settings)))
        draft = stack.enter_context(drafting(out))
        (draft / picture_file("")).parent.mkdir(parents=True)

        filmstrip = Filmstrip(draft)
        frame_cache = FrameCache(stack.enter_context(tempfile.TemporaryFile(dir=draft)))
        frames = stack.enter_context(closing(footage.frames(settings.fps)))
        scanned = scan(
            frames,
            detectors,
            distance_source,
            filmstrip,
            frame_cache,
            lambda time: on_progress(time / length if length else 0),
            stills=bool(source.stills),
        )
        odometer = distance_source.odometer()
        tracks = _link(scanned.samples, odometer, stills=bool(source.stills))
        shown = [*filmstrip.samples, *(best_sighting(track).sample for track in tracks)]
        pictures = _pictures(shown, footage, odometer)
        observations = [
            _with_other_boxes(
                observe(track, odometer, detectors.models, digest, detectors.codes), track, pictures
            )
            for track in tracks
        ]
        for track in tracks:
            time = best_sighting(track).sample.time
            (draft / picture_file(picture_key(time))).write_bytes(frame_cache.frame(time))
        if source.stills:
            timeless = {"start_time": None, "end_time": None}
            observations = [one.model_copy(update=timeless) for one in observations]
        else:
            observations = _with_clips(observations, tracks, frame_cache, settings.fps, draft)
            if settings.annotated_video and scanned.timeline:
                save_annotated(source.path, tracks, settings.fps, draft / ANNOTATED_VIDEO)
        survey = Survey(
            report_id=report_id(digest, detectors, settings),
            source=as_text(source.path),
            source_digest=digest,
            pipe=settings.pipe,
            models=detectors.models,
            frames_per_second=None if source.stills else settings.fps,
            coverage=measure_coverage(footage, scanned, distance_source, odometer, settings.fps),
            observations=tuple(observations),
            pictures=pictures,
            codes=detectors.codes,
        )
        rows = (
            (*_moment(footage, at), distance_source.row(odometer, at))
            for at in distance_source.rows
        )
        write_csv(
            draft / DISTANCES,
            ("time", "distance", "unit", "image"),
            ((time, distance, odometer.unit, image) for time, image, distance in rows),
        )
        return write_report(survey, draft)


def _link(samples: Sequence[ScannedFrame], odometer: Odometer, *, stills: bool) -> list[Track]:
    # With a single frame there is no telling a flicker, and hiding its defects would be worse.
    tracker = Tracker(stills=stills or len(samples) == 1)
    for sample in samples:
        sample.travel = odometer.travel_at(sample.time)
        tracker.add(sample)
    return tracker.tracks


def _moment(footage: Footage, time: float) -> tuple[float | None, str | None]:
    """A frame's time in a video, or its name as a still."""
    if isinstance(footage, StillsFootage):
        return None, footage.name(time)
    return round(time, 3), None


def _pictures(
    samples: list[ScannedFrame], footage: Footage, odometer: Odometer
) -> dict[str, Picture]:
    pictures = {}
    for sample in sorted(samples, key=lambda sample: sample.time):
        time, image = _moment(footage, sample.time)
        distance = odometer.distance_at(sample.time)
        pictures[picture_key(sample.time)] = Picture(
            time=time, image=image, distance=distance, size=sample.size
        )
    return pictures


def _with_other_boxes(
    observation: Observation, track: Track, pictures: dict[str, Picture]
) -> Observation:
    boxes = {picture_key(one.sample.time): rounded(one.seen.box) for one in track.sightings}
    others = {
        key: box for key, box in boxes.items() if key in pictures and key != observation.frame
    }
    return observation.model_copy(update={"other_boxes": others})


def _with_clips(
    observations: list[Observation],
    tracks: list[Track],
    frame_cache: FrameCache,
    rate: float,
    draft: Path,
) -> list[Observation]:
    def add_clip(observation: Observation, track: Track) -> Observation:
        save_clip(frame_cache, track, rate, draft / clip_file(observation.id))
        return observation.model_copy(update={"clip": clip_file(observation.id)})

    with ThreadPoolExecutor(_CLIP_THREADS) as pool:
        return list(pool.map(add_clip, observations, tracks))
