"""A video's timestamps as the times that a player shows."""

import math

TIME_SLACK = 1e-3

# Timestamps that go back further than this have restarted, as in recordings joined end to end.
_RESTART_SECONDS = 1.0


class FrameClock:
    """Give it the frames in the order of showing.

    Args:
        frame_seconds: How long a frame is usually shown.
        origin: The timestamp at which the video starts.
        may_start_late: Whether a small first timestamp only means that the decoder lags, as in AVI.

    Attributes:
        end_time: When the latest frame ends, or 0 before the first.
    """

    def __init__(self, frame_seconds: float, origin: float, *, may_start_late: bool) -> None:
        self.frame_seconds = frame_seconds
        self.origin = origin
        self.end_time = 0.0
        self._may_start_late = may_start_late
        self._time = -frame_seconds

    def next(self, stamp: float | None, duration: float) -> float:
        """The next frame's time, from its timestamp and duration in seconds, where it has them."""
        following = self._time + self.frame_seconds
        if stamp is None:
            self._time = following
        else:
            if self._may_start_late and not self.end_time and stamp < _RESTART_SECONDS:
                self.origin = stamp
            if stamp - self.origin < self._time - _RESTART_SECONDS:
                self.origin = stamp - following
            self._time = max(stamp - self.origin, self._time, 0.0)
        self.end_time = self._time + (duration or self.frame_seconds)
        return self._time


def slot_of(time: float, rate: float) -> int:
    """Which 1/`rate` of a second a frame falls in."""
    return math.floor((time + TIME_SLACK) * rate)
