"""Accounts for every part of a survey: inspected, skipped as unchanged, or not inspected."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.distance.sources import Distances
from sewerlens.survey.records import Coverage, Stretch
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.missed import NO_FRAMES, TOO_FAST, missed_stretches
from sewerlens.survey.scan.stored import Scan

_GLIMPSE_SECONDS = 2.0


def measure_coverage(scan: Scan, distances: Distances) -> Coverage:
    """Of the whole footage."""
    known = list(distances.known.values())
    skipped = Counter(frame.skipped for frame in scan.frames)
    stretches = tuple(_not_inspected(scan, distances.odometer))
    inspected = _count_outside(scan.inspected, () if scan.is_stills else stretches)
    return Coverage(
        duration=None if scan.is_stills else _duration(scan),
        frames_sampled=len(scan.frames),
        frames_inspected=inspected,
        frames_still=skipped["still"],
        frames_spared=skipped["spared"],
        distance_source=distances.source if known else None,
        min_distance=min(known, default=None),
        max_distance=max(known, default=None),
        unit=distances.odometer.unit,
        counter_jumps=tuple(round(time, 3) for time in distances.odometer.jumps),
        not_inspected=stretches,
        fault=scan.fault or (None if inspected else "no frame has a picture to inspect"),
        notes=scan.notes + distances.notes,
    )


def with_distances(stretch: Stretch, odometer: Odometer) -> Stretch:
    """From the last reading before it to the first after it, so that it is never understated."""
    start, end = odometer.readings_around(stretch.start_time or 0, stretch.end_time or 0)
    return stretch.model_copy(update={"start_distance": start, "end_distance": end})


def _count_outside(frames: Sequence[ScannedFrame], stretches: Sequence[Stretch]) -> int:
    """The models saw a frozen picture, or a glimpse through fog, but that inspected no pipe."""
    times = np.round([frame.time for frame in frames], 3)
    counts = np.ones(len(times), bool)
    for stretch in stretches:
        if stretch.reason not in (TOO_FAST, NO_FRAMES):
            start, end = np.searchsorted(times, (stretch.start_time or 0, stretch.end_time or 0))
            counts[start:end] = False
    return int(counts.sum())


def _duration(scan: Scan) -> float:
    return round(max([scan.end_time or 0, *(gap.end_time or 0 for gap in scan.unread)]), 3)


def _not_inspected(scan: Scan, odometer: Odometer) -> list[Stretch]:
    if scan.is_stills:
        return list(scan.unread) + [
            Stretch(reason=frame.unseen, image=scan.images[round(frame.time)])
            for frame in scan.frames
            if frame.unseen
        ]
    stretches = [*scan.unread, *_unseen_stretches(scan), *missed_stretches(scan, odometer)]
    stretches.sort(key=lambda stretch: stretch.start_time or 0)
    return [with_distances(stretch, odometer) for stretch in stretches]


def _unseen_stretches(scan: Scan) -> list[Stretch]:
    """Each runs from its first frame to the next frame without that trouble."""
    starts = [
        (next(frames).time, reason)
        for reason, frames in itertools.groupby(scan.frames, key=lambda frame: frame.unseen)
    ]
    stretches: list[Stretch] = []
    for (start, reason), (end, _) in itertools.pairwise([*starts, (scan.end_time or 0, None)]):
        if not reason:
            continue
        # A glimpse through fog does not make the pipe around it inspected.
        last = stretches[-1] if stretches else None
        is_same = last and last.reason == reason and start - (last.end_time or 0) < _GLIMPSE_SECONDS
        since = stretches.pop().start_time if is_same else round(start, 3)
        stretches.append(Stretch(reason=reason, start_time=since, end_time=round(end, 3)))
    return stretches
