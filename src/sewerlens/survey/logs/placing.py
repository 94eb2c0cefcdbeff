"""Ties the operator's entries to the footage: each to its run and its frame."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from sewerlens.core.catalogue import look_up
from sewerlens.standards.codes import CODES, label_for
from sewerlens.standards.fields import Coding
from sewerlens.standards.inspections import Entry
from sewerlens.standards.spans import Span, spans_of
from sewerlens.survey.distance.odometer import Odometer, convert
from sewerlens.survey.logs.captions.entries import caption_entries, unread_captions
from sewerlens.survey.logs.frames import RunFrames
from sewerlens.survey.logs.stored import GivenInspection
from sewerlens.survey.records import (
    Caption,
    LoggedEntry,
    OperatorLog,
    PipeFacts,
    Survey,
    Unit,
    picture_key,
)
from sewerlens.survey.records.operator_log import Origin, PlacedBy, UnreadCaption
from sewerlens.survey.scan.stored import Scan

# Raised when the same logs and captions would now give other entries.
PLACING_VERSION = 1
# A log's distances may count from the manhole's wall, and the counter from its middle.
_COUNTER_SLACK_METRES = 3.0
_SAME_PLACE_METRES = 0.3


def place_log(
    given: Sequence[GivenInspection],
    captions: tuple[Caption, ...] | None,
    survey: Survey,
    scan: Scan,
    odometer: Odometer,
) -> tuple[OperatorLog, dict[int, PipeFacts]]:
    """The log, and what it says of each run's pipe. `survey` has the facts that are known.

    A file is the operator's last word, so in a run that has one, captions only lend it times.
    """
    runs = [RunFrames(run, scan, odometer) for run in survey.runs]
    notes: list[str] = []
    entries: list[LoggedEntry] = []
    unread: list[UnreadCaption] = []
    pipes: dict[int, PipeFacts] = {}
    for frames, own in zip(runs, _by_run(given, runs, scan, notes), strict=True):
        placer = _Placer(frames, scan, survey.coverage.unit, notes)
        shown, unit = caption_entries(captions or (), frames, survey.coverage.unit, scan.is_stills)
        placed = [found for log in own for found in placer.from_file(log, shown, unit)]
        entries += sorted(placed, key=_in_order) if own else placer.from_captions(shown, unit)
        if captions and not (own or scan.is_stills):
            unread += unread_captions(captions, frames)
        if own and all(log.pipe == own[0].pipe for log in own):
            pipes[frames.run.number] = own[0].pipe
    if lost := sum(entry.frame is None and entry.kind != "remark" for entry in entries):
        notes.append(
            f"no frame was found for {lost} of the operator's entries: the log gives no time in "
            "the footage, and the counter does not show their distance"
        )
    log = OperatorLog(
        runs=tuple(dict.fromkeys(entry.run for entry in entries)),
        files=tuple(dict.fromkeys(log.file for log in given)),
        entries=tuple(entries),
        captions=captions,
        unread=tuple(unread),
        notes=tuple(dict.fromkeys(notes)),
    )
    return log, pipes


def _in_order(entry: LoggedEntry) -> tuple[bool, float]:
    return entry.distance is None, (entry.time if entry.distance is None else entry.distance) or 0


def _by_run(
    given: Sequence[GivenInspection], runs: list[RunFrames], scan: Scan, notes: list[str]
) -> list[list[GivenInspection]]:
    """By the pipe's id, or else by the entries' times, or else in order."""
    if scan.is_stills:
        return [list(given)]
    shares: list[list[GivenInspection]] = [[] for _ in runs]
    for position, log in enumerate(given):
        ids = [(frames.run.pipe.id or "").casefold() for frames in runs]
        same = [at for at, own in enumerate(ids) if own and own == (log.pipe.id or "").casefold()]
        times = [entry.time for entry in log.entries if entry.time]
        timed = [
            at for at, frames in enumerate(runs) if times and frames.holds(statistics.median(times))
        ]
        in_order = [position] if len(given) == len(runs) else []
        if chosen := next((found for found in (same, timed, in_order) if len(found) == 1), None):
            shares[chosen[0]].append(log)
        else:
            notes.append(
                f"the footage has {len(runs)} run(s), and it is not known which is "
                f"{log.pipe.id or 'the one'} in {log.file}; give each pipe a row in the sheet"
            )
    return shares


@dataclass
class _Placer:
    """`unit` is the report's."""

    frames: RunFrames
    scan: Scan
    unit: Unit | None
    notes: list[str]

    def from_captions(self, shown: list[Entry], unit: Unit | None) -> list[LoggedEntry]:
        return [
            self._logged(span, "caption", unit, span.entry.time, "time", _closing_time(span))
            for span in spans_of(shown)
        ]

    def from_file(
        self, log: GivenInspection, shown: list[Entry], shown_unit: Unit | None
    ) -> list[LoggedEntry]:
        rows = [_converted(entry, log.unit, self.unit) for entry in log.entries]
        if self.scan.is_stills or not self._has_true_times(rows, log):
            rows = [row.model_copy(update={"time": None, "end_time": None}) for row in rows]
        has_distances = any(row.distance is not None for row in rows)
        unit = self.unit or (log.unit if has_distances else None)
        shown = [_converted(entry, shown_unit, unit) for entry in shown]
        rows = [self._with_captions_time(row, shown) for row in rows]
        return [self._placed(span, unit, log) for span in spans_of(rows)]

    def _with_captions_time(self, row: Entry, shown: list[Entry]) -> Entry:
        if row.time is not None or row.distance is None:
            return row
        gaps = {
            caption.time: abs(caption.distance - row.distance)
            for caption in shown
            if caption.code == row.code and caption.distance is not None
        }
        time = min(gaps, key=gaps.__getitem__, default=None)
        is_same = gaps and gaps[time] * self.frames.odometer.metres_per_unit <= _SAME_PLACE_METRES
        return row.model_copy(update={"time": time}) if is_same else row

    def _has_true_times(self, rows: list[Entry], log: GivenInspection) -> bool:
        """Logs also hold times of day, times on a tape that was since cut up, and zeros."""
        timed = [(row.time, row.distance) for row in rows if row.time is not None]
        if not any(time for time, _ in timed):
            return not any(distance for _, distance in timed)
        outside = sum(time > (self.scan.end_time or 0) + 1 for time, _ in timed)
        misses = [
            abs(shown - distance) * self.frames.odometer.metres_per_unit
            for time, distance in timed
            if distance is not None
            and (shown := self.frames.odometer.distance_at(time)) is not None
        ]
        is_comparable = self.unit and len(misses) > 1
        if outside == len(timed) or (
            is_comparable and statistics.median(misses) > _COUNTER_SLACK_METRES
        ):
            self.notes.append(
                f"the times in {log.file} do not fit this video, "
                "so its entries are placed by distance"
            )
            return False
        return True

    def _placed(self, span: Span, unit: Unit | None, log: GivenInspection) -> LoggedEntry:
        entry, frames = span.entry, self.frames
        by: PlacedBy = "photo"
        time = frames.of_photo(entry.photo)
        if time is None and entry.time is not None:
            by, time = "time", frames.at_time(entry.time)
        # A still that the log names and the folder lacks is not the one beside it.
        if time is None and span.start is not None and not (self.scan.is_stills and entry.photo):
            by, time = "distance", frames.at_distance(span.start)
            if time is not None and not self.unit:
                self.notes.append(
                    f"the counter shows no unit, so it is taken to be in {log.unit} like "
                    f"{log.file}; if it is not, give --unit"
                )
        end = _closing_time(span)
        if end is None and span.length and span.end is not None and time is not None:
            end = frames.at_distance(span.end, after=time)
        return self._logged(span, "log", unit, time, by, end)

    def _logged(
        self,
        span: Span,
        origin: Origin,
        unit: Unit | None,
        time: float | None,
        by: PlacedBy,
        end: float | None,
    ) -> LoggedEntry:
        entry = span.entry
        is_unclosed = span.is_open and (entry.continuous or "").startswith("A")
        if end is None and (span.length or is_unclosed):
            end = self.frames.run.end_time
        moment, image = (None, None) if time is None else self.scan.moment(time)
        distance = entry.distance
        if distance is None and time is not None:
            distance = self.frames.counter_at(time)
        known, code = look_up(entry.label or ""), CODES.get(entry.code or "")
        label = known.label if known else label_for(entry.code, entry.char_1)
        return LoggedEntry(
            **entry.model_dump(include=Coding.model_fields.keys() - {"distance", "end_distance"}),
            distance=distance,
            end_distance=span.end if span.length else None,
            run=self.frames.run.number,
            origin=origin,
            label=label or (None if entry.code or entry.pacp else entry.label),
            kind=code.kind if code else "defect" if entry.is_defect else "remark",
            text=entry.label or entry.text_1,
            unit=unit,
            time=moment,
            end_time=None if moment is None or end is None else max(moment, round(end, 3)),
            image=image,
            frame=None if time is None else picture_key(time),
            placed_by=None if time is None else "photo" if image and by == "time" else by,
        )


def _closing_time(span: Span) -> float | None:
    is_closed = len(span.rows) > 1 and not span.is_open
    return span.rows[-1].time if is_closed else span.entry.end_time


def _converted(entry: Entry, unit: Unit | None, wanted: Unit | None) -> Entry:
    ends = {name: getattr(entry, name) for name in ("distance", "end_distance")}
    return entry.model_copy(
        update={name: convert(at, unit, wanted) for name, at in ends.items() if at is not None}
    )
