"""Pipe that went by between two pictures, though the file is sound and every frame shows a pipe."""

import itertools
from collections.abc import Iterator, Sequence

from sewerlens.standards.pipes import METRES
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.records import Stretch
from sewerlens.survey.scan.frames import ScannedFrame
from sewerlens.survey.scan.stored import Scan

FROZEN = "picture frozen or lens covered"
TOO_FAST = "camera too fast"
NO_FRAMES = "no frames recorded"

# About as far ahead as a defect can be made out in a small pipe.
VIEW_METRES = 0.45
# In a pipe of which each radius is longer than this, the counter and the picture disagree.
_LARGEST_RADIUS_METRES = 0.45
_LONGEST_STEP_RADII = 2.3
_LONGEST_HOLD_SECONDS = 3.0
_PAUSE_METRES = 1.0
_RUNNING_METRES = 0.2
_LONGEST_DASH_METRES = 3.0


def missed_stretches(scan: Scan, odometer: Odometer) -> list[Stretch]:
    """Where the picture froze, the camera outran the frames, or the recorder wrote none."""
    found: list[Stretch] = []
    outwards = odometer.outwards
    for held, following in _pictures(scan.frames):
        end = following.time if following else scan.end_time or 0
        if any(
            held[0].time < (gap.end_time or 0) and (gap.start_time or 0) < end
            for gap in scan.unread
        ):
            end, following = held[-1].time, None
        start, reason = held[0].time, None
        if _unseen_travel(held, end, odometer, outwards) > VIEW_METRES:
            reason = FROZEN
        elif following is None or following.unseen:
            pass
        elif following.time - held[-1].time > _LONGEST_HOLD_SECONDS + 1 / scan.sampling.fps:
            start = held[-1].time
            reason = None if _is_pause(held[-1], following, odometer) else NO_FRAMES
        elif _is_leap(held, following, odometer):
            reason = TOO_FAST if len(held) == 1 else FROZEN
        if reason:
            if found and (found[-1].reason, found[-1].end_time) == (reason, round(start, 3)):
                start = found.pop().start_time or 0
            found.append(Stretch(reason=reason, start_time=round(start, 3), end_time=round(end, 3)))
    return found


def _pictures(
    frames: Sequence[ScannedFrame],
) -> Iterator[tuple[list[ScannedFrame], ScannedFrame | None]]:
    """The frames that show one picture of a pipe, and the frame after them."""
    starts = [at for at, frame in enumerate(frames) if not at or frame.advance != 0 or frame.unseen]
    for start, end in itertools.pairwise([*starts, len(frames)]):
        if not frames[start].unseen:
            yield list(frames[start:end]), frames[end] if end < len(frames) else None


def _unseen_travel(
    held: list[ScannedFrame], end: float, odometer: Odometer, outwards: int
) -> float:
    """Metres that the counter ran while the picture stood. Inwards, that is only slack cable."""
    read = odometer.travel_within(held[0].time, held[-1].time) * outwards
    first, last = odometer.travel_at(held[0].time), odometer.travel_at(end)
    # What lies between two readings counts only if the counter is seen to run.
    if read < _RUNNING_METRES or first is None or last is None:
        return read
    return max(read, min((last - first) * outwards, 2 * read))


def _is_pause(last: ScannedFrame, following: ScannedFrame, odometer: Odometer) -> bool:
    """Whether the recording goes on where it stopped."""
    before, after = odometer.readings_around(last.time, following.time)
    moved = 0 if before is None or after is None else abs(after - before)
    return following.advance is not None and moved * odometer.metres_per_unit <= _PAUSE_METRES


def _is_leap(held: list[ScannedFrame], following: ScannedFrame, odometer: Odometer) -> bool:
    radii = None if following.advance is None else abs(following.advance)
    if radii and radii > _LONGEST_STEP_RADII:
        return True
    if radii is None and _is_jump_ahead(held[-1].time, following.time, odometer):
        return True
    start, end = odometer.travel_at(held[0].time), odometer.travel_at(following.time)
    if start is None or end is None:
        return False
    # A counter without a unit gets the benefit of the doubt.
    metres = abs(end - start) / odometer.metres_per_unit * METRES[odometer.unit or "ft"]
    if len(held) > 1:  # The counter is read once a second, which blurs where a pause ends.
        return radii is None and metres > 2 * VIEW_METRES
    return metres > VIEW_METRES and (radii is None or metres > _LARGEST_RADIUS_METRES * radii + 0.1)


def _is_jump_ahead(start: float, end: float, odometer: Odometer) -> bool:
    """Whether the counter jumps there by no more than a camera that slid could have gone."""
    if not any(start < jump < end + 1 for jump in odometer.jumps):
        return False
    before, after = odometer.readings_around(start, end)
    metres = 0 if before is None or after is None else (after - before) * odometer.metres_per_unit
    return 1 < metres <= _LONGEST_DASH_METRES
