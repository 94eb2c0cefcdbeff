"""Accounts for every part of a survey: inspected, skipped as unchanged, or not inspected."""

import itertools

from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.distance.sources import DistanceSource
from sewerlens.survey.records import Coverage, Stretch
from sewerlens.survey.scan.footage import Footage, StillsFootage, VideoFootage
from sewerlens.survey.scan.sampling import Scan

_NO_PICTURE = "no picture"
_LONGEST_HOLD_SECONDS = 3.0


def measure_coverage(
    footage: Footage,
    scanned: Scan,
    counter: DistanceSource,
    odometer: Odometer,
    rate: float,
) -> Coverage:
    """After the scan."""
    duration, stretches = None, list(footage.unread())
    if isinstance(footage, VideoFootage):
        duration = round(
            max(footage.reader.end_time, *(end for _, end in footage.reader.gaps), 0), 3
        )
        stretches += _blank_stretches(scanned, footage.reader.end_time)
        stretches += _holes(scanned, footage.reader.gaps, rate)
        stretches = [
            _with_distances(one, odometer)
            for one in sorted(stretches, key=lambda one: one.start_time or 0)
        ]
    elif isinstance(footage, StillsFootage):
        stretches += [
            Stretch(reason=_NO_PICTURE, image=footage.name(at))
            for at, blank in scanned.timeline
            if blank
        ]
    distances = [
        value for time in counter.rows if (value := counter.row(odometer, time)) is not None
    ]
    with_picture = sum(not blank for _, blank in scanned.timeline)
    return Coverage(
        duration=duration,
        frames_sampled=len(scanned.timeline),
        frames_inspected=len(scanned.samples),
        frames_still=with_picture - len(scanned.samples) - scanned.spared,
        frames_spared=scanned.spared,
        distance_source=counter.source if distances else None,
        min_distance=min(distances, default=None),
        max_distance=max(distances, default=None),
        unit=odometer.unit,
        counter_jumps=tuple(round(time, 3) for time in odometer.jumps),
        not_inspected=tuple(stretches),
        fault=footage.fault() or (None if scanned.samples else "no frame has a picture to inspect"),
    )


def _blank_stretches(scanned: Scan, end_time: float) -> list[Stretch]:
    """Each runs from its first blank frame to the next frame with a picture."""
    starts = [
        next(run) for _, run in itertools.groupby(scanned.timeline, key=lambda entry: entry[1])
    ]
    return [
        Stretch(reason=_NO_PICTURE, start_time=round(start, 3), end_time=round(end, 3))
        for (start, blank), (end, _) in itertools.pairwise([*starts, (end_time, False)])
        if blank
    ]


def _holes(scanned: Scan, known: list[tuple[float, float]], rate: float) -> list[Stretch]:
    """Where the recorder wrote no frames, though the file is sound."""
    return [
        Stretch(reason="no frames recorded", start_time=round(start, 3), end_time=round(end, 3))
        for (start, _), (end, _) in itertools.pairwise(scanned.timeline)
        if end - start > _LONGEST_HOLD_SECONDS + 1 / rate
        and not any(start < gap_end and gap_start < end for gap_start, gap_end in known)
    ]


def _with_distances(stretch: Stretch, odometer: Odometer) -> Stretch:
    """From the last reading before it to the first after it, so that it is never understated."""
    start, end = odometer.readings_around(stretch.start_time or 0, stretch.end_time or 0)
    return stretch.model_copy(update={"start_distance": start, "end_distance": end})
