"""A run's log, from its captions. An entry that was read several times is in it once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sewerlens.standards.code_list import FINISH_NODE, START_NODE
from sewerlens.standards.inspections import Entry
from sewerlens.survey.distance.odometer import convert
from sewerlens.survey.logs.captions.parsing import entries_in, has_words
from sewerlens.survey.logs.frames import RunFrames
from sewerlens.survey.records import Caption, Unit
from sewerlens.survey.records.operator_log import UnreadCaption

_DETAILS = ("code", "char_1", "char_2", "clock_from", "clock_to", "distance", "continuous")
_GAP_SECONDS = 1.0
# What is shown for longer than this, and for most of the run, is a heading.
_HEADING_SECONDS = 60.0
_NEAR_START_METRES = 2.5


@dataclass
class _Shown:
    entry: Entry
    until: float


def caption_entries(
    captions: Iterable[Caption], frames: RunFrames, unit: Unit | None, is_stills: bool
) -> tuple[list[Entry], Unit | None]:
    """In order of time, and the unit of their distances: the report's, or else the captions'."""
    read = [
        (caption, found)
        for caption in captions
        if frames.holds(caption.time)
        for found in entries_in(caption.lines)
    ]
    unit = unit or next((found.unit for _, found in read if found.unit), None)
    shown: list[_Shown] = []
    for caption, (entry, own_unit) in read:
        distance = entry.distance and convert(frames.as_counted(entry.distance), own_unit, unit)
        entry = entry.model_copy(update={"time": caption.time, "distance": distance})
        again = (seen for seen in reversed(shown) if _is_again(seen, entry, caption))
        if not is_stills and (seen := next(again, None)):
            details = entry.model_dump(exclude_none=True) | seen.entry.model_dump(exclude_none=True)
            seen.entry, seen.until = Entry(**details), caption.end_time
        else:
            shown.append(_Shown(entry, caption.end_time))
    longest = max(_HEADING_SECONDS, _half_of(frames))
    passing = (seen.entry for seen in shown if seen.until - (seen.entry.time or 0) <= longest)
    return [_located(entry, frames) for entry in passing], unit


def unread_captions(captions: Sequence[Caption], frames: RunFrames) -> list[UnreadCaption]:
    """Words that came and went and gave no entry. Each may be one that was not understood."""
    own = [caption for caption in captions if frames.holds(caption.time)]
    understood = [caption for caption in own if entries_in(caption.lines)]
    seconds: dict[str, float] = defaultdict(float)
    for caption in own:
        for letters in {*map(_letters, caption.lines)}:
            seconds[letters] += caption.end_time - caption.time
    unread: list[UnreadCaption] = []
    run = frames.run.number
    for caption in own:
        # It was still being written, or a line of it was misread once.
        if any(abs(other.time - caption.time) <= 2 * _GAP_SECONDS for other in understood):
            continue
        passing = (line for line in caption.lines if seconds[_letters(line)] <= _half_of(frames))
        text = " / ".join(filter(has_words, passing))
        is_new = not unread or unread[-1].text != text or caption.start_time > unread[-1].end_time
        if text and is_new:
            unread.append(
                UnreadCaption(run=run, time=caption.time, end_time=caption.end_time, text=text)
            )
    return unread


def _letters(line: str) -> str:
    """A heading is the same while its counter or clock runs."""
    return re.sub(r"[\W\d]", "", line.casefold())


def _half_of(frames: RunFrames) -> float:
    return ((frames.run.end_time or 0) - frames.start) / 2


def _is_again(seen: _Shown, entry: Entry, caption: Caption) -> bool:
    """Text is read again when a line of it changes, and software may show an entry twice."""
    is_unbroken = (
        caption.start_time <= seen.until + _GAP_SECONDS and caption.time != seen.entry.time
    )
    pairs = [(getattr(seen.entry, name), getattr(entry, name)) for name in _DETAILS]
    if is_unbroken:
        return all(first == second or None in (first, second) for first, second in pairs)
    return entry.distance is not None and all(first == second for first, second in pairs)


def _located(entry: Entry, frames: RunFrames) -> Entry:
    """A caption without a distance means the counter's. A manhole has one name at either end."""
    time = entry.time or 0
    distance = frames.counter_at(time) if entry.distance is None else entry.distance
    metres = frames.odometer.metres_per_unit
    travel = abs(frames.odometer.travel_within(frames.start, time))
    is_start = distance is not None and max(abs(distance) * metres, travel) < _NEAR_START_METRES
    code = START_NODE if entry.code == FINISH_NODE and is_start else entry.code
    return entry.model_copy(update={"distance": distance, "code": code})
