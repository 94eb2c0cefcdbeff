"""The record of when a live source was not inspected, and why."""

from collections import deque

from sewerlens.survey.records import Stretch

_RECENT_GAPS = 200
_LONGEST_WAIT_SECONDS = 2.0


class GapLog:
    """Times are seconds since the watch began. Other threads may read it at any time.

    A gap runs from the last inspected frame to the next, so it is never understated.
    `seconds` counts every gap, also those too old to be listed.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._gaps: deque[Stretch] = deque(maxlen=_RECENT_GAPS)
        self._until = 0.0
        self._reason: str | None = None

    @property
    def recent(self) -> list[Stretch]:
        """Oldest first. The last may still be growing."""
        return list(self._gaps.copy())

    def take_back(self, time: float) -> None:
        """The frames since `time` have turned out to be worthless, so the next gap starts there."""
        if not self._reason:
            earliest = self._gaps[-1].end_time or 0 if self._gaps else 0
            self._until = min(self._until, max(round(time, 1), earliest))

    def note(self, time: float, reason: str | None) -> None:
        """At `time` a frame was inspected, or for that `reason` none was."""
        time = max(round(time, 1), self._until)
        if not (reason or self._reason) and time - self._until > _LONGEST_WAIT_SECONDS:
            self.note(time, "no frame was taken")  # The machine slept, say.
        if reason and reason != self._reason:
            self._gaps.append(Stretch(reason=reason, start_time=self._until, end_time=time))
        elif self._reason:
            self._gaps[-1] = self._gaps[-1].model_copy(update={"end_time": time})
        if reason or self._reason:
            self.seconds = round(self.seconds + time - self._until, 1)
        self._until, self._reason = time, reason
