"""Turns requests away before they are decoded, while the network is too far behind.

A queue time-out alone fits only one speed of network, and refuses a request late, after the cores
that the network needs have been spent on decoding it. So the first stage gives each request a
ticket, which is the time, and the last stage shows the latest one that it has served. A request
that is cancelled or fails in between is forgotten as soon as a later one gets through.
"""

import mmap
import os
from collections import deque
from time import monotonic

from sewerlens.serving.embedded.supervisor import PREFIX
from sewerlens.serving.health.heartbeat import state_dir

# So many images may wait however slow the network is, which is more than one `inspect` sends.
_ALWAYS_ADMITTED = 24
# Beyond that, more may wait while none has waited this long: a GPU needs hundreds in flight.
_BRIEF_WAIT_SECONDS = 0.25
# If all that were admitted have been cancelled, only a newcomer can show that the way is clear.
_PROBE_SECONDS = 0.5


class LastServed:
    """The ticket that one ensemble served last, shared by its stages' processes."""

    def __init__(self, ensemble: str) -> None:
        self.path = state_dir() / f"{PREFIX}{os.getppid()}-{ensemble}.admission"
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        os.pwrite(file, bytes(8), 0)
        self._shared = memoryview(mmap.mmap(file, 8)).cast("d")
        os.close(file)

    @property
    def ticket(self) -> float:
        """Requests up to this ticket no longer wait."""
        return self._shared[0]

    @ticket.setter
    def ticket(self, ticket: float) -> None:
        self._shared[0] = ticket


class Admission:
    """One preprocessing instance's account of the images that it has passed on."""

    def __init__(self, last_served: LastServed) -> None:
        self._last_served = last_served
        self._waiting: deque[float] = deque()

    def admits(self) -> bool:
        """Whether to take one more request."""
        waiting, served, now = self._waiting, self._last_served.ticket, monotonic()
        while waiting and waiting[0] <= served:
            waiting.popleft()
        return (
            len(waiting) < _ALWAYS_ADMITTED
            or now - waiting[0] < _BRIEF_WAIT_SECONDS
            or now - waiting[-1] > _PROBE_SECONDS
        )

    def ticket(self, images: int) -> float:
        """For a request that has been decoded, and now joins the network's queue."""
        ticket = monotonic()
        self._waiting.extend([ticket] * images)
        return ticket
