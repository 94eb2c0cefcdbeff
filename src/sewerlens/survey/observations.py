"""From a scan to what the machine found, run by run. It needs neither footage nor a server."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sewerlens.core.versioned import short_hash
from sewerlens.survey.distance.log import DistanceLog
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.distance.sources import Distances, measure_distances
from sewerlens.survey.records import (
    CodeTable,
    ModelUsed,
    Observation,
    Picture,
    Run,
    Survey,
    Unit,
    picture_key,
    picture_time,
)
from sewerlens.survey.runs import Span, describe_run, split_runs
from sewerlens.survey.scan.coverage import measure_coverage
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.stored import LOWEST_SCORE, Scan, scan_id
from sewerlens.survey.tracking.observe import best_sighting, rounded
from sewerlens.survey.tracking.run import Observer, observe_run
from sewerlens.survey.tracking.tracks import Track

# Raised when the same scan would now give other observations.
TRACKER_VERSION = 5


@dataclass(frozen=True)
class TrackingSettings:
    """All that shapes the observations, apart from the scan. `run_starts` are in seconds."""

    min_score: float | None = None
    unit: Unit | None = None
    log: DistanceLog | None = None
    run_starts: tuple[float, ...] = ()
    codes: CodeTable = field(default_factory=dict)

    @property
    def lowest_score(self) -> float:
        """Down to which detections count, whatever more a stored scan happens to hold."""
        return LOWEST_SCORE if self.min_score is None else min(LOWEST_SCORE, self.min_score)

    def models(self, scanned_by: Iterable[ModelUsed]) -> tuple[ModelUsed, ...]:
        """With the threshold that holds here."""
        return tuple(model.at(self.min_score) for model in scanned_by)

    def report_id(self, scanned: str, scanned_by: Iterable[ModelUsed]) -> str:
        """Equal for two calls only if they would give the same observations."""
        thresholds = [float(model.min_score) for model in self.models(scanned_by)]
        shaping = (TRACKER_VERSION, scanned, thresholds, replace(self, min_score=None))
        return short_hash(repr(shaping))


@dataclass(frozen=True)
class Found:
    """A survey as the machine has it, and what its pictures, clips and tables are made from.

    Attributes:
        survey: Without pipe facts or decisions.
        tracks: One for each observation.
        spare_pictures: Those of earlier observations, which a saved review may still refer to.
    """

    survey: Survey
    tracks: list[Track]
    distances: Distances
    spare_pictures: dict[str, Picture]


def find_observations(
    scan: Scan, tracking: TrackingSettings, source: str, digest: str, kept: dict[str, Picture]
) -> Found:
    """Track each run on its own. `kept` are the pictures that the report has had so far."""
    distances = measure_distances(scan, tracking.log, tracking.unit)
    coverage = measure_coverage(scan, distances)
    models, inspected = tracking.models(scan.models), scan.inspected
    spans = split_runs(scan, coverage, distances.odometer, tracking.run_starts)
    odometers = {span: distances.odometer.between(*span) for span in spans}
    runs: list[Run] = []
    tracks: list[Track] = []
    observations: list[Observation] = []
    for number, (span, odometer) in enumerate(odometers.items(), start=1):
        frames = [
            _for_tracking(frame, models, tracking.lowest_score, odometer)
            for frame in scan.frames
            if span.holds(frame.time)
        ]
        observer = Observer(models, digest, tracking.codes, odometer)
        seen = observe_run(frames, observer, None if scan.is_stills else scan.sampling.fps)
        lack = "too_short" if scan.has_features or not inspected else "no_features"
        run = describe_run(number, span, scan, coverage, distances)
        runs.append(run.model_copy(update={"reference": "compared" if seen.was_compared else lack}))
        tracks += seen.tracks
        observations += [found.model_copy(update={"run": number}) for found in seen.observations]

    shown = {*scan.filmstrip, *(best_sighting(track).sample.time for track in tracks)}
    pictures = {
        picture_key(frame.time): _picture(frame.time, frame.size, scan, odometers)
        for frame in inspected
        if frame.time in shown
    }
    spare = {
        key: _picture(picture_time(key), picture.size, scan, odometers)
        for key, picture in kept.items()
        if key not in pictures
    }
    counter = None if tracking.log else scan.counter
    scanned = scan_id(scan.footage_hash, scan.models, scan.sampling, counter)
    every_picture = pictures | spare
    survey = Survey(
        report_id=tracking.report_id(scanned, scan.models),
        source=source,
        source_digest=digest,
        models=models,
        frames_per_second=None if scan.is_stills else scan.sampling.fps,
        coverage=coverage,
        runs=tuple(runs),
        observations=tuple(
            _finished(observation, track, every_picture, stills=scan.is_stills)
            for observation, track in zip(observations, tracks, strict=True)
        ),
        pictures=pictures,
        codes=tracking.codes,
    )
    return Found(survey, tracks, distances, spare)


def _for_tracking(
    frame: ScannedFrame, models: Sequence[ModelUsed], lowest_score: float, odometer: Odometer
) -> ScannedFrame:
    """A copy with its travel, and with the detections that count at these thresholds."""
    thresholds = {model.model_id: model.min_score for model in models}
    judged = (found.against(thresholds[found.model_id]) for found in frame.seen)
    seen = [found for found in judged if not found.faint and found.score >= lowest_score]
    return replace(frame, seen=seen, travel=odometer.travel_at(frame.time))


def _picture(
    time: float, size: tuple[int, int], scan: Scan, odometers: dict[Span, Odometer]
) -> Picture:
    moment, image = scan.moment(time)
    distances = (
        odometer.distance_at(time) for span, odometer in odometers.items() if span.holds(time)
    )
    return Picture(time=moment, image=image, distance=next(distances, None), size=size)


def _finished(
    observation: Observation, track: Track, pictures: dict[str, Picture], *, stills: bool
) -> Observation:
    boxes = {picture_key(seen.sample.time): seen.seen.box for seen in track.sightings}
    others = {
        key: rounded(box)
        for key, box in boxes.items()
        if key in pictures and key != observation.frame
    }
    timeless = {"start_time": None, "end_time": None} if stills else {}
    return observation.model_copy(update={"other_boxes": others, **timeless})
