"""Brings one survey's records up to date, doing only the steps whose inputs have changed."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sewerlens.core.pipeline import in_order
from sewerlens.core.versioned import write_versioned
from sewerlens.survey.distance import ocr
from sewerlens.survey.distance.log import read_log
from sewerlens.survey.facts import KnownFacts
from sewerlens.survey.logs.stored import GivenInspection
from sewerlens.survey.logs.updating import LogUpdate
from sewerlens.survey.observations import Found, TrackingSettings, find_observations
from sewerlens.survey.records import CodeTable, Picture, picture_file, picture_key, picture_time
from sewerlens.survey.records.layout import (
    ANNOTATED_VIDEO,
    DISTANCES,
    SCAN,
    TRACKED,
    clip_files,
    earlier_tracking,
)
from sewerlens.survey.records.tracked import FootageSeen, Tracked
from sewerlens.survey.report.clips import save_annotated, save_clip
from sewerlens.survey.report.folder import ReportFolder
from sewerlens.survey.report.outputs import write_distances
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.filmstrip import Filmstrip
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.frame_cache import FrameCache, ReportPicture
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.models import Models
from sewerlens.survey.scan.previews import Preview
from sewerlens.survey.scan.sampling import scan_footage
from sewerlens.survey.scan.stored import CounterSearch, Sampling, Scan, scan_id
from sewerlens.survey.settings import Settings
from sewerlens.survey.tracking.observe import best_sighting
from sewerlens.survey.tracking.tracks import Track
from sewerlens.video.reader import VideoReader

_CLIP_THREADS = 4


@dataclass(frozen=True)
class Inspection:
    """One survey, and how it is to be inspected.

    Attributes:
        files: The footage.
        footage: Its identity.
        report: Its report so far, if it has one.
        facts: With this call's corrections.
        settings: The user's; `codes` is the table that they name.
        on_progress: Gets the share of the footage that has been scanned.
        logs: This survey's part of the operator's logs that `settings` names.
    """

    files: FootageFiles
    footage: FootageSeen
    report: ReportFolder | None
    facts: KnownFacts
    settings: Settings
    codes: CodeTable
    models: Models
    on_progress: Callable[[float], None]
    logs: Sequence[GivenInspection] = ()

    def is_current(self) -> bool:
        """Whether the report has the observations that this would give, and all their files."""
        if not (self.report and self.report.owned.ledger().finished):
            return False
        folder, survey, models = (
            self.report.path,
            self.report.machine.survey,
            self.models.describe(),
        )
        wanted = scan_id(self.footage.hash, models, self._sampling, self._search)
        logged = self.report.operator_log.log.frames if self.report.operator_log else ()
        files = [
            SCAN,
            DISTANCES,
            *map(picture_file, [*survey.pictures, *self._reviewed_pictures(), *logged]),
        ]
        if self._is_annotated and survey.coverage.frames_sampled:
            files.append(ANNOTATED_VIDEO)
        return (
            survey.report_id == self._tracking.report_id(wanted, models)
            and self._log.is_current(self.facts.laid_over(survey))
            and all((folder / name).exists() for name in files)
        )

    def located(self, tracked: Tracked) -> Tracked:
        """With the footage where it is now. It keeps its first name while that one still exists."""
        known = tracked.footage
        if known and known.location != self.footage.location and Path(known.location).exists():
            return tracked
        is_in_place = known and known.location == self.footage.location
        source = tracked.survey.source if is_in_place else self.files.source
        survey = tracked.survey.model_copy(update={"source": source})
        return tracked.model_copy(update={"footage": self.footage, "survey": survey})

    def write(self, draft: Path) -> tuple[Scan, bool]:
        """Write the machine's records into `draft`, with the pictures and clips that are new.

        Returns:
            The scan, and whether the models had to be asked for it.
        """
        with tempfile.TemporaryFile(dir=draft) as scratch:
            cache = FrameCache(scratch, self.settings.min_score)
            stored = self.stored_scan()
            scan = self._with_counter(stored) if stored else self._scan(draft, cache)
            earlier = self.report.machine if self.report else None
            found = find_observations(
                scan,
                self._tracking,
                earlier.survey.source if earlier else self.files.source,
                self.facts.source_digest,
                (earlier.pictures if earlier else {}) | self._reviewed_pictures(),
            )
            survey, odometer = self.facts.laid_over(found.survey), found.distances.odometer
            logged = self._log.write(draft, survey, scan, odometer, self.on_progress)
            self._write_media(scan, found, logged, cache, draft)
        if scan is not stored:
            (draft / SCAN).parent.mkdir(exist_ok=True)
            scan.save(draft / SCAN)
        if self._is_annotated and scan.frames:
            save_annotated(
                self.files.path, found.tracks, self.settings.fps, draft / ANNOTATED_VIDEO
            )
        write_distances(scan, found.distances, draft / DISTANCES)
        write_versioned(self._tracked(found, earlier, draft), draft / TRACKED)
        return scan, not stored

    @cached_property
    def _tracking(self) -> TrackingSettings:
        facts, settings = self.facts, self.settings
        unit, log = facts.unit or settings.unit, facts.log
        if not log and settings.distance_log:
            log = read_log(Path(settings.distance_log), settings.encoding)
        return TrackingSettings(settings.min_score, unit, log, facts.run_starts, self.codes)

    @cached_property
    def _log(self) -> LogUpdate:
        stored = self.report.operator_log if self.report else None
        return LogUpdate(self.files, stored, self.logs, self.settings.captions)

    @property
    def _sampling(self) -> Sampling:
        return Sampling(fps=self.settings.fps, lowest_score=self._tracking.lowest_score)

    @property
    def _search(self) -> CounterSearch | None:
        return None if self._tracking.log else CounterSearch(region=self.settings.counter_region)

    @property
    def _is_annotated(self) -> bool:
        return self.settings.annotated_video and not self.files.stills

    def stored_scan(self) -> Scan | None:
        """The report's own, if it spares asking the models."""
        scan = Scan.load(self.report.path / SCAN) if self.report else None
        if scan is None or not scan.sampling.serves(self._sampling):
            return None
        wanted = scan_id(self.footage.hash, self.models.describe(), self._sampling, None)
        is_alike = scan_id(scan.footage_hash, scan.models, scan.sampling, None) == wanted
        return scan if is_alike else None

    def _scan(self, draft: Path, cache: FrameCache) -> Scan:
        if not self.files.stills:
            with VideoReader(self.files.path):  # What is no video needs no server.
                pass
        clients = self.models.clients(meanwhile=ocr.warm_up if self._search else lambda: None)
        detectors = Detectors(clients, lowest_score=self._sampling.lowest_score)
        filmstrip = Filmstrip(draft)

        def keep(
            scanned: ScannedFrame, picture: ReportPicture | None, previews: Sequence[Preview]
        ) -> None:
            cache.add(scanned, picture, previews)
            if scanned.moved and picture:
                filmstrip.offer(scanned, picture)

        with self._log.watching(self.settings.fps) as look:
            scan = scan_footage(
                self.files,
                detectors,
                self._sampling,
                self._search,
                keep,
                self.on_progress,
                filmstrip.clear,
                look,
            )
        times = tuple(frame.time for frame in filmstrip.samples)
        return scan.model_copy(update={"footage_hash": self.footage.hash, "filmstrip": times})

    def _with_counter(self, scan: Scan) -> Scan:
        """A counter that was not read, or not in this region, takes a pass without the models."""
        if self._search in (None, scan.counter):
            return scan
        again = scan_footage(
            self.files,
            Detectors(()),
            self._sampling,
            self._search,
            lambda *inspected: None,
            self.on_progress,
        )
        figures = {frame.time: frame.counter for frame in again.frames}
        for frame in scan.frames:
            frame.counter = figures.get(frame.time)
        return scan.model_copy(
            update={"counter": again.counter, "counter_doubt": again.counter_doubt}
        )

    def _reviewed_pictures(self) -> dict[str, Picture]:
        """Those that decisions refer to. A review may come from another report of the footage."""
        reviews = self.report.reviews.values() if self.report else ()
        pictures = {}
        for review in reviews:
            frames = {found.id: found.frame for found in review.observations}
            for decision in review.every_decision():
                key = decision.picture or frames[str(decision.observation)]
                if key in review.pictures:
                    pictures[key] = review.pictures[key]
        return pictures

    def _write_media(
        self, scan: Scan, found: Found, logged: list[str], cache: FrameCache, draft: Path
    ) -> None:
        def is_lacking(name: str) -> bool:
            folders = (draft, self.report.path) if self.report else (draft,)
            return not any((folder / name).exists() for folder in folders)

        clips = {
            name: track
            for observation, track in zip(found.survey.observations, found.tracks, strict=True)
            if not scan.is_stills
            and is_lacking(name := clip_files(observation.id, str(observation.frame))[0])
        }
        keys = {*found.survey.pictures, *self._reviewed_pictures(), *logged}
        frames = _frames_named(scan, [key for key in keys if is_lacking(picture_file(key))])
        cache.fetch(self.files, frames, [best_sighting(track).sample for track in clips.values()])
        for frame in frames:
            path = draft / picture_file(picture_key(frame.time))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(cache.frame(frame.time))

        def write_clip(clip: tuple[str, Track]) -> None:
            save_clip(cache, clip[1], self.settings.fps, draft / clip[0])

        list(in_order(write_clip, clips.items(), _CLIP_THREADS))

    def _tracked(self, found: Found, earlier: Tracked | None, draft: Path) -> Tracked:
        """The record of what was found. The last one is kept, for reviews that were made in it."""
        survey = found.survey
        if earlier:
            ids = dict.fromkeys((*earlier.survey.earlier_report_ids, earlier.survey.report_id))
            ids.pop(survey.report_id, None)
            survey = survey.model_copy(update={"earlier_report_ids": tuple(ids)})
            write_versioned(earlier.survey, draft / earlier_tracking(earlier.survey.report_id))
        known = earlier.footage if earlier else self.footage
        return self.located(
            Tracked(survey=survey, footage=known, spare_pictures=found.spare_pictures)
        )


def _frames_named(scan: Scan, keys: Sequence[str]) -> list[ScannedFrame]:
    """A picture from another sampling rate is a frame of the footage, but not of this scan."""
    sampled = {picture_key(frame.time): frame for frame in scan.frames}
    return [sampled.get(key) or ScannedFrame(picture_time(key), (0, 0)) for key in keys]
