"""Cuts a video into legs of about a second, which end on key frames wherever they can.

A leg's last frame, its anchor, is always decoded. All is planned from the packets alone.
"""

import statistics
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, inf

from sewerlens.video.clock import TIME_SLACK
from sewerlens.video.frame import Frame, Kind, preview_frames
from sewerlens.video.reader import VideoReader

LONGEST_LEG_SECONDS = 1.2
MEASURING_RATE = 4

# In shares of a leg's usual length: where a key frame may end it,
_KEY_SHARES = (0.7, 1.2)
# how far a mark moves to a frame that is cheaper to decode,
_CHEAPER_SHARE = 0.085
# and how early a frame may be sampled.
_EARLY_SHARE = 0.2
# This far into a group, it costs less to keep frames than to decode them again when needed.
_DEEP_SECONDS = 2.0

_COMPARED_LEGS = 3
_LARGER_FRAME = 1.3
# Of a key frame. While the camera stands, a ticking clock makes a tiny frame twice as large.
_LEAST_GROWTH_SHARE = 0.02
_OTHER_KEY_FRAME = 1.25


@dataclass(frozen=True)
class Leg:
    """The frames after one anchor, up to and with the next.

    Attributes:
        frames: In the order of showing.
        marks: Those at about each quarter of a second, of which the last is the anchor.
        due: The marks that the sampling rate asks for.
        is_even: Whether the frames' sizes in the file show no sudden change of the picture.
    """

    frames: list[Frame]
    marks: list[Frame]
    due: list[Frame]
    is_even: bool

    @property
    def anchor(self) -> Frame:
        """Its last frame."""
        return self.frames[-1]

    def parts(self) -> list[list[Frame]]:
        """The frames up to each mark."""
        ends = [self.frames.index(mark) + 1 for mark in self.marks]
        return [self.frames[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def decoded_legs(video: VideoReader, rate: float) -> Iterator[Leg]:
    """With their anchors decoded, and what else costs little more."""
    planned: deque[Leg] = deque()

    def wanted() -> Iterator[tuple[Frame, bool]]:
        for leg in plan_legs(video.timeline(), rate):
            planned.append(leg)
            whole = [leg.anchor] if video.is_large else leg.marks
            yield from ((frame, frame in whole) for frame in _worth_decoding(leg))

    for frame in video.decode_ahead(wanted()):
        if frame is planned[0].anchor:
            yield planned.popleft()


def plan_legs(frames: Iterable[Frame], rate: float) -> Iterator[Leg]:
    """For `rate` samples a second: a leg holds two, or one, or a whole number of legs do."""
    interval = 1 / rate
    has_two = 2 * interval <= LONGEST_LEG_SECONDS
    length = 2 * interval if has_two else interval / ceil(interval / LONGEST_LEG_SECONDS)
    sizes = _FrameSizes()
    start = sampled_at = -inf
    for own in _cut(frames, length):
        middle, marks = _marks(own, start, length)
        due = []
        for mark in dict.fromkeys((middle, own[-1]) if has_two else own[-1:]):
            if mark.time - sampled_at >= interval - _EARLY_SHARE * length - TIME_SLACK:
                due.append(mark)
                sampled_at = mark.time
        yield Leg(own, marks, due, sizes.are_even(own))
        start = own[-1].time


def _cut(frames: Iterable[Frame], length: float) -> Iterator[list[Frame]]:
    """The first frame is a leg of its own."""
    frames = iter(frames)
    if (anchor := next(frames, None)) is None:
        return
    yield [anchor]
    earliest, latest = (share * length for share in _KEY_SHARES)
    waiting: list[Frame] = []
    for frame in frames:
        waiting.append(frame)
        while waiting and waiting[-1].time - anchor.time > latest + TIME_SLACK:
            keys = [
                key
                for key in waiting[:-1]
                if key.kind == Kind.KEY and key.time - anchor.time >= earliest
            ]
            anchor = _cheapest_near(keys or waiting, anchor.time + length, length)
            end = waiting.index(anchor) + 1
            yield waiting[:end]
            del waiting[:end]
    if waiting:
        # The last frame has a distance of its own, but must not take a due one's place.
        end = waiting.index(_cheapest_near(waiting, anchor.time + length, length)) + 1
        yield from filter(None, (waiting[:end], waiting[end:]))


def _marks(frames: list[Frame], start: float, length: float) -> tuple[Frame, list[Frame]]:
    """A leg's middle, and all its marks."""
    if len(frames) == 1:
        return frames[0], frames
    seconds = frames[-1].time - start
    count = 4 if seconds * MEASURING_RATE > 2.5 else 2
    near = [
        _cheapest_near(frames, start + seconds * part / count, length) for part in range(1, count)
    ]
    chosen = {*near, frames[-1]}
    return near[len(near) // 2], [frame for frame in frames if frame in chosen]


def _cheapest_near(frames: Sequence[Frame], time: float, length: float) -> Frame:
    reach = _CHEAPER_SHARE * length
    near = [frame for frame in frames if abs(frame.time - time) <= reach]
    if not near:
        return min(frames, key=lambda frame: abs(frame.time - time))
    return min(near, key=lambda frame: (frame.kind, abs(frame.time - time + TIME_SLACK)))


def _worth_decoding(leg: Leg) -> list[Frame]:
    """Key frames that are due, and the marks and previews that the decoder passes anyway."""
    anchor = leg.anchor
    passed = [
        frame
        for frame in leg.frames
        if frame.group
        and (frame.group is anchor.group or frame.time - frame.group.time > _DEEP_SECONDS)
    ]
    chosen = {anchor, *(frame for frame in leg.due if frame.kind == Kind.KEY)}
    if len(passed) > 1:
        chosen |= {*leg.marks, *preview_frames(leg.frames)}.intersection(passed)
    return [frame for frame in leg.frames if frame in chosen]


class _FrameSizes:
    """What comes into view at once, or a jerk, takes more bytes than steady travel does."""

    def __init__(self) -> None:
        self._largest: deque[int] = deque(maxlen=_COMPARED_LEGS)
        self._key = 0

    def are_even(self, frames: Sequence[Frame]) -> bool:
        """Whether the next leg's frames are like those of the last few."""
        are_keys_alike = True
        for key in (frame.coded_bytes for frame in frames if frame.kind == Kind.KEY):
            are_keys_alike &= max(key, self._key) < _OTHER_KEY_FRAME * min(key, self._key)
            self._key = key
        largest = max((frame.coded_bytes for frame in frames if frame.kind != Kind.KEY), default=0)
        usual = statistics.median_low(self._largest) if self._largest else 0
        self._largest.append(largest)
        return are_keys_alike and largest < _LARGER_FRAME * usual + _LEAST_GROWTH_SHARE * self._key
