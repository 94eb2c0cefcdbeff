"""Takes frames from a video at a steady rate, and more wherever the camera travels fast."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sewerlens.survey.scan.roll import RollMeter
from sewerlens.survey.scan.travel import PipeView, Step, measure_step
from sewerlens.video.reader import (
    PREVIEW_RATE,
    PREVIEW_REACH_SECONDS,
    DecodedFrame,
    Preview,
    TimedFrame,
    VideoReader,
    slot_of,
)

# A defect can be made out over about three radii of travel, so this shows it three times.
LONGEST_STEP_RADII = 1.1

MEASURING_RATE = 4
# From this speed in radii a second, frames that the decoder usually skips are needed too.
_FAST = 4.0
# Up to this speed, one measurement does for two while the speed stays about the same.
_SLOW = LONGEST_STEP_RADII * MEASURING_RATE / 2
_STEADY_SHARE = 0.4
# Where even neighbouring frames do not match, they are tried again only after this long.
_SMOOTH_SECONDS = 1.5


class Neighbour(NamedTuple):
    """A frame that was not sampled, and the radii travelled to it from the sample before."""

    frame: DecodedFrame
    advance: float | None


@dataclass(frozen=True, eq=False)
class Sample:
    """A frame that was taken. `advance` and `roll` are as in a `ScannedFrame`.

    `neighbours` are the frames just after the sample before, and just before this one.
    """

    frame: TimedFrame
    advance: float | None = None
    roll: float | None = 0.0
    neighbours: tuple[Neighbour, ...] = ()


class _Waypoint(NamedTuple):
    """A frame, with the step that led to it and the roll after that.

    `radii` is the step's length, which is guessed from the last speed if it was not measured.
    """

    frame: DecodedFrame
    step: Step | None
    radii: float
    roll: float | None


def take_samples(video: VideoReader, rate: float) -> Iterator[Sample]:
    """The first frame of each 1/`rate` seconds, and enough others to keep the steps short."""
    previews = _Previews()
    passed: list[_Waypoint] = []
    last_slot = -1

    def sample() -> Sample:
        *between, last = passed
        ends = sorted({0, len(between) - 1}) if between else []
        neighbours = tuple(Neighbour(passed[at].frame, _advance(passed[: at + 1])) for at in ends)
        frame = TimedFrame(last.frame.time, last.frame.pixels(), previews.take(last.frame.time))
        taken = Sample(frame, _advance(passed), last.roll, neighbours)
        passed.clear()
        return taken

    for waypoint in _waypoints(video, rate, previews):
        if passed and _length([*passed, waypoint]) > LONGEST_STEP_RADII:
            yield sample()
        passed.append(waypoint)
        if slot_of(waypoint.frame.time, rate) > last_slot:
            last_slot = slot_of(waypoint.frame.time, rate)
            yield sample()
    if _length(passed):  # The pipe ends where the camera does.
        yield sample()


def _length(waypoints: Sequence[_Waypoint]) -> float:
    return sum(waypoint.radii for waypoint in waypoints)


def _advance(waypoints: Sequence[_Waypoint]) -> float | None:
    """Their sum. If half of the steps were measured, the rest are taken to be like them."""
    known = [waypoint.step.advance for waypoint in waypoints if waypoint.step]
    # Standing, and then a picture that does not match, is a cut.
    if len(known) < len(waypoints) and (2 * len(known) < len(waypoints) or not all(known)):
        return None
    return round(sum(known) * len(waypoints) / len(known), 2)


def _waypoints(video: VideoReader, rate: float, previews: "_Previews") -> Iterator[_Waypoint]:
    """A few frames a second, and as many between them as it takes to measure each step."""
    follower = _Follower()
    held: list[DecodedFrame] = []
    waiting: list[DecodedFrame] = []
    last_slots = (-1, -1)
    video.every_frame = True
    for frame in video.decoded(rate):
        previews.offer(frame)
        waiting.append(frame)
        slots = slot_of(frame.time, rate), slot_of(frame.time, MEASURING_RATE)
        if slots == last_slots:
            continue
        if held:
            yield from follower.follow_at_once(held, waiting)
            held = []
        elif slots[0] == last_slots[0] and 0 < (follower.speed or 0) <= _SLOW:
            held = waiting
        else:
            yield from follower.follow(waiting)
        video.every_frame = follower.speed is None or follower.speed > _FAST
        last_slots, waiting = slots, []
    if held or waiting:
        yield from follower.follow(held + waiting)


class _Follower:
    """Measures from the last picture that changed, so that a slow creep adds up."""

    def __init__(self) -> None:
        self.speed: float | None = None
        self._view: PipeView | None = None
        self._time = self._smooth_until = 0.0
        self._roll = RollMeter()

    def follow_at_once(
        self, first: list[DecodedFrame], second: list[DecodedFrame]
    ) -> list[_Waypoint]:
        """`follow` for both. A step that is as expected is measured once, and shared out."""
        middle, end, view = first[-1], second[-1], PipeView(second[-1].sketch())
        step = measure_step(self._view, view) if self._view else None
        seconds = end.time - self._time
        expected = (self.speed or 0) * seconds
        if not step or abs(abs(step.advance) - expected) >= _STEADY_SHARE * expected:
            return self.follow(first) + self.follow(second, view)
        share = (middle.time - self._time) / seconds
        last = self._arrive(end, view, step)
        return [
            _Waypoint(frame, Step(part * step.advance), part * last.radii, last.roll)
            for frame, part in ((middle, share), (end, 1 - share))
        ]

    def follow(self, frames: list[DecodedFrame], view: PipeView | None = None) -> list[_Waypoint]:
        """The way to the last of the frames, whose `view` it is, halved into short steps."""
        end, before, half = frames[-1], self._view, len(frames) // 2
        # Over a long step, one joint would be taken for the next.
        is_long = self.speed is None or self.speed * (end.time - self._time) > LONGEST_STEP_RADII
        if half and is_long and self._time >= self._smooth_until:
            return self._follow_halves(frames, view)
        view = view or PipeView(end.sketch())
        if before is None:
            return [self._arrive(end, view, None)]
        if not view.differs_from(before):
            self._time, self.speed = end.time, 0.0
            return [_Waypoint(end, Step(0.0), 0.0, self._roll.roll)]
        step = measure_step(before, view)
        if step:
            needs_halving = abs(step.advance) > LONGEST_STEP_RADII
        else:
            needs_halving = bool(before.centre or view.centre) and self._time >= self._smooth_until
        if half and needs_halving:
            return self._follow_halves(frames, view)
        return [self._arrive(end, view, step)]

    def _follow_halves(self, frames: list[DecodedFrame], view: PipeView | None) -> list[_Waypoint]:
        half = len(frames) // 2
        first = self.follow(frames[:half])
        # At speed, frames are taken by the last speed that is known, measured or not.
        if not any(waypoint.step for waypoint in first) and (self.speed or 0) <= _FAST:
            self._smooth_until = self._time + _SMOOTH_SECONDS
        return first + self.follow(frames[half:], view)

    def _arrive(self, frame: DecodedFrame, view: PipeView, step: Step | None) -> _Waypoint:
        seconds = frame.time - self._time
        if step and seconds:
            self.speed = abs(step.advance) / seconds
        guess = (self.speed or 0) * seconds
        self._roll.add(view, step)
        self._view, self._time = view, frame.time
        return _Waypoint(frame, step, abs(step.advance) if step else guess, self._roll.roll)


class _Previews:
    """Small copies for clips, of the frames near enough to a sample."""

    def __init__(self) -> None:
        self._waiting: list[Preview] = []
        self._slot = -1
        self._sampled_at = -math.inf

    def offer(self, frame: DecodedFrame) -> None:
        if slot_of(frame.time, PREVIEW_RATE) > self._slot:
            self._slot = slot_of(frame.time, PREVIEW_RATE)
            self._waiting = [
                preview
                for preview in self._waiting
                if min(preview.time - self._sampled_at, frame.time - preview.time)
                <= PREVIEW_REACH_SECONDS
            ]
            self._waiting.append(frame.preview())

    def take(self, time: float) -> tuple[Preview, ...]:
        taken = tuple(preview for preview in self._waiting if preview.time <= time)
        self._waiting, self._sampled_at = self._waiting[len(taken) :], time
        return taken
