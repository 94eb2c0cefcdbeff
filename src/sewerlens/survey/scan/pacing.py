"""Takes frames from a video at a steady rate, and more wherever the camera travels fast."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sewerlens.survey.scan.legs import Leg, decoded_legs
from sewerlens.survey.scan.previews import Preview, Previews
from sewerlens.survey.scan.roll import RollMeter
from sewerlens.survey.scan.stills import Still
from sewerlens.survey.scan.travel import PipeView, Step, measure_step
from sewerlens.video.frame import Frame, decode
from sewerlens.video.picture import sketch
from sewerlens.video.reader import VideoReader

# A defect can be made out over about three radii of travel, so this shows it three times.
LONGEST_STEP_RADII = 1.1

# From this speed in radii a second, nearly every frame is needed.
_FAST = 4.0
# One measurement does for several marks, up to this many radii, if the speed stays about the same:
_LONGEST_MEASURED_RADII = 1.85
# within this share, or this many radii.
_STEADY_SHARE, _STEADY_RADII = 0.4, 0.3
# Where even neighbouring frames do not match, they are tried again only after this long.
_SMOOTH_SECONDS = 1.5


class Neighbour(NamedTuple):
    """A frame that was not sampled, and the radii travelled to it from the sample before."""

    frame: Frame
    advance: float | None


@dataclass(frozen=True, eq=False)
class Sample:
    """A frame that was taken. `advance` and `roll` are as in a `ScannedFrame`.

    Attributes:
        neighbours: The frames just after the sample before, and just before this one.
        previews: Those of the frames since the sample before that a clip would show.
        is_anchor: Whether it ends a leg, and so is never spared.
        is_implied: Whether it has not been decoded, since the camera went steadily, or stood, from
            the anchor before it to the one after.
    """

    frame: Frame | Still
    advance: float | None = None
    roll: float | None = 0.0
    neighbours: tuple[Neighbour, ...] = ()
    previews: tuple[Preview, ...] = ()
    is_anchor: bool = True
    is_implied: bool = False


class _Waypoint(NamedTuple):
    """A frame, with the step that led to it and the roll after that.

    `radii` is the step's length, which is guessed from the last speed if it was not measured.
    """

    frame: Frame
    step: Step | None
    radii: float
    roll: float | None
    is_anchor: bool = False
    is_implied: bool = False


def take_samples(video: VideoReader, rate: float) -> Iterator[Sample]:
    """About `rate` frames a second, and enough others to keep the steps short."""
    follower, previews = _Follower(), Previews()
    passed: list[_Waypoint] = []

    def sample() -> Sample:
        *between, last = passed
        ends = sorted({0, len(between) - 1}) if between else []
        neighbours = tuple(Neighbour(passed[at].frame, _advance(passed[: at + 1])) for at in ends)
        for neighbour in neighbours if video.is_large else ():
            neighbour.frame.shrink()  # Few are ever inspected, but all wait for the models.
        advance, shown = _advance(passed), previews.take(last.frame.time)
        passed.clear()
        return Sample(
            last.frame, advance, last.roll, neighbours, shown, last.is_anchor, last.is_implied
        )

    for leg in decoded_legs(video, rate):
        *waypoints, anchor = follower.follow_leg(leg)
        previews.offer(leg.frames)
        for waypoint in (*waypoints, anchor._replace(is_anchor=True)):
            if passed and _length([*passed, waypoint]) > LONGEST_STEP_RADII:
                yield sample()
            passed.append(waypoint)
            if waypoint.frame in leg.due:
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


class _Follower:
    """Measures from the last picture that changed, so that a slow creep adds up."""

    def __init__(self) -> None:
        self._speed: float | None = None
        self._view: PipeView | None = None
        self._time = self._smooth_until = 0.0
        self._roll = RollMeter()
        self._views: dict[Frame, PipeView] = {}

    def follow_leg(self, leg: Leg) -> list[_Waypoint]:
        """Its marks, and as many frames between them as it takes to measure each step."""
        self._views.clear()
        parts = leg.parts()
        if len(parts) > 1 and leg.is_even and (steady := self._follow_at_once(parts)):
            return [mark._replace(is_implied=not mark.frame.has_small) for mark in steady]
        half = len(parts) // 2
        decode(leg.frames if self._speed is None or self._speed > _FAST else leg.marks[:half])
        return self._follow_parts(parts[:half]) + self._follow_parts(parts[half:])

    def _follow_parts(self, parts: list[list[Frame]]) -> list[_Waypoint]:
        steady = self._follow_at_once(parts) if len(parts) > 1 else None
        return steady or [waypoint for frames in parts for waypoint in self._follow(frames)]

    def _follow_at_once(self, parts: list[list[Frame]]) -> list[_Waypoint] | None:
        """If the way to the last frame is as expected, it is measured once and shared out."""
        marks = [frames[-1] for frames in parts]
        start, seconds = self._time, marks[-1].time - self._time
        if self._view is None or self._speed is None or seconds <= 0:
            return None
        expected, view = self._speed * seconds, self._view_of(marks[-1])
        if expected > _LONGEST_MEASURED_RADII:
            return None
        if not view.differs_from(self._view):
            return [self._stand(mark) for mark in marks] if expected < _STEADY_RADII else None
        step = measure_step(self._view, view)
        if (
            not step
            or abs(step.advance) > _LONGEST_MEASURED_RADII
            or abs(abs(step.advance) - expected) >= max(_STEADY_SHARE * expected, _STEADY_RADII)
        ):
            return None
        last = self._arrive(marks[-1], step)
        times = itertools.pairwise([start, *(mark.time for mark in marks)])
        shares = ((end - begin) / seconds for begin, end in times)
        return [
            _Waypoint(mark, Step(share * step.advance), share * last.radii, last.roll)
            for mark, share in zip(marks, shares, strict=True)
        ]

    def _follow(self, frames: list[Frame]) -> list[_Waypoint]:
        """The way to the last of the frames, halved into short steps."""
        end, before, can_halve = frames[-1], self._view, len(frames) > 1
        # Over a long step, one joint would be taken for the next.
        is_long = self._speed is None or self._speed * (end.time - self._time) > LONGEST_STEP_RADII
        if can_halve and is_long and self._time >= self._smooth_until:
            return self._follow_halves(frames)
        if before is None:
            return [self._arrive(end, None)]
        if not (view := self._view_of(end)).differs_from(before):
            return [self._stand(end)]
        step = measure_step(before, view)
        if step:
            needs_halving = abs(step.advance) > LONGEST_STEP_RADII
        else:
            needs_halving = bool(before.centre or view.centre) and self._time >= self._smooth_until
        if can_halve and needs_halving:
            return self._follow_halves(frames)
        return [self._arrive(end, step)]

    def _follow_halves(self, frames: list[Frame]) -> list[_Waypoint]:
        decode(frames)
        half = len(frames) // 2
        first = self._follow(frames[:half])
        # At speed, frames are taken by the last speed that is known, measured or not.
        if not any(waypoint.step for waypoint in first) and (self._speed or 0) <= _FAST:
            self._smooth_until = self._time + _SMOOTH_SECONDS
        return first + self._follow(frames[half:])

    def _view_of(self, frame: Frame) -> PipeView:
        if frame not in self._views:
            self._views[frame] = PipeView(sketch(frame.small().grey()))
        return self._views[frame]

    def _stand(self, frame: Frame) -> _Waypoint:
        self._time, self._speed = frame.time, 0.0
        return _Waypoint(frame, Step(0.0), 0.0, self._roll.roll)

    def _arrive(self, frame: Frame, step: Step | None) -> _Waypoint:
        seconds, view = frame.time - self._time, self._view_of(frame)
        if step and seconds:
            self._speed = abs(step.advance) / seconds
        guess = (self._speed or 0) * seconds
        self._roll.add(view, step)
        self._view, self._time = view, frame.time
        return _Waypoint(frame, step, abs(step.advance) if step else guess, self._roll.roll)
