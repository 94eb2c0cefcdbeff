"""Inspects one survey, from its footage to a finished report."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from sewerlens.core.pipeline import in_order
from sewerlens.core.spreadsheet import write_csv
from sewerlens.survey.distance.log import read_log
from sewerlens.survey.observations import TrackingSettings, find_observations
from sewerlens.survey.records import CodeTable, Survey, picture_file, picture_key
from sewerlens.survey.records.layout import ANNOTATED_VIDEO, DISTANCES, REPORT_FILES, SCAN
from sewerlens.survey.report.clips import save_annotated, save_clip
from sewerlens.survey.report.folder import drafting, write_report
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.filmstrip import Filmstrip
from sewerlens.survey.scan.footage import FootageFiles, as_text
from sewerlens.survey.scan.frame_cache import FrameCache
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.sampling import scan_footage
from sewerlens.survey.scan.stored import CounterSearch, Sampling, Scan
from sewerlens.survey.settings import Settings
from sewerlens.survey.tracking.observe import best_sighting
from sewerlens.video.reader import Preview


def _plan(
    settings: Settings, codes: CodeTable
) -> tuple[TrackingSettings, Sampling, CounterSearch | None]:
    log = read_log(settings.distance_log, settings.encoding) if settings.distance_log else None
    tracking = TrackingSettings(settings.min_score, settings.unit, log, codes=codes)
    search = None if log else CounterSearch(region=settings.counter_region)
    return tracking, Sampling(fps=settings.fps, lowest_score=tracking.lowest_score), search


def is_current(
    earlier: Survey, digest: str, detectors: Detectors, settings: Settings, codes: CodeTable
) -> bool:
    """Whether inspecting again would give the same report."""
    tracking, sampling, search = _plan(settings, codes)
    scan = Scan(
        footage_hash=digest, models=detectors.models, sampling=sampling, counter=search, frames=[]
    )
    is_alike = earlier.report_id == tracking.report_id(scan.id, scan.models)
    return is_alike and earlier.pipe == settings.pipe


def inspect_survey(
    source: FootageFiles,
    digest: str,
    out: Path,
    detectors: Detectors,
    settings: Settings,
    codes: CodeTable,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Survey:
    """Write the report into `out`, replacing an earlier one only once the new one is whole."""
    tracking, sampling, search = _plan(settings, codes)
    with drafting(out) as draft, tempfile.TemporaryFile(dir=draft) as scratch:
        filmstrip, cache = Filmstrip(draft), FrameCache(scratch, settings.min_score)

        def keep(frame: ScannedFrame, jpeg: bytes, previews: tuple[Preview, ...]) -> None:
            cache.add(frame, jpeg, previews)
            if frame.moved:
                filmstrip.offer(frame, jpeg)

        scan = scan_footage(source, detectors, sampling, search, keep, on_progress)
        strip = tuple(frame.time for frame in filmstrip.samples)
        scan = scan.model_copy(update={"footage_hash": digest, "filmstrip": strip})
        scan.save(draft / SCAN)
        found = find_observations(scan, tracking, as_text(source.path), digest, {})
        best = [best_sighting(track).sample for track in found.tracks]
        cache.fetch(source, best)
        for frame in best:
            (draft / picture_file(picture_key(frame.time))).write_bytes(cache.frame(frame.time))
        observations = [
            observation.model_copy(
                update={
                    "number": number,
                    "clip": None if source.stills else f"{REPORT_FILES}/clips/{observation.id}.mp4",
                }
            )
            for number, observation in enumerate(found.survey.observations, start=1)
        ]
        if not source.stills:
            clips = zip(found.tracks, observations, strict=True)
            list(
                in_order(
                    lambda job: save_clip(cache, job[0], settings.fps, draft / str(job[1].clip)),
                    clips,
                    4,
                )
            )
            if settings.annotated_video and scan.frames:
                save_annotated(source.path, found.tracks, settings.fps, draft / ANNOTATED_VIDEO)
        unit = found.distances.odometer.unit
        rows = ((*scan.moment(at), distance) for at, distance in found.distances.rows.items())
        write_csv(
            draft / DISTANCES,
            ("time", "distance", "unit", "image"),
            ((time, distance, unit, image) for time, image, distance in rows),
        )
        first, *others = found.survey.runs
        runs = (first.model_copy(update={"pipe": settings.pipe}), *others)
        update = {"observations": tuple(observations), "runs": runs}
        return write_report(found.survey.model_copy(update=update), draft)
