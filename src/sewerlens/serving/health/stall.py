"""Ends a stage that was frozen over a request, before it can answer the wrong one.

Triton gives a request up when its stage shows no life for a second, as under heavy swapping, and
sends the next. If the stage then wakes, its late answer is taken for that next request's, and one
image gets another's detections. A dead stage is an error that clients retry, and is restarted.
"""

import os
import signal
import sys
import threading
import time

_TICK_SECONDS = 0.1
_STALL_SECONDS = 0.95
# Ticks also stop while a library computes without releasing Python's lock, which is harmless.
_WORKED_SECONDS = 1.5 * _TICK_SECONDS


class StallGuard:
    """A `with` block around each batch of requests, in the thread that made the guard."""

    def __init__(self) -> None:
        self._work_clock = time.pthread_getcpuclockid(threading.get_ident())
        self._tick = self._clocks()
        self._woke = self._began = self._ended = 0.0
        self._closed = threading.Event()
        threading.Thread(target=self._keep_ticking, daemon=True).start()

    def __enter__(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        # A request that comes straight after a stall has been waiting through it.
        self._began = time.monotonic() - _TICK_SECONDS
        self._check()

    def __exit__(self, *exception: object) -> None:
        # No Python runs while the answer is handed over, so there the kernel keeps the time:
        # unless the alarm is called off, it ends the process.
        self._ended = time.monotonic()
        signal.setitimer(signal.ITIMER_REAL, _STALL_SECONDS)
        self._check()

    def close(self) -> None:
        """Call the alarm off for good."""
        self._closed.set()
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _check(self) -> None:
        if self._is_stalled(self._clocks()) or self._woke > self._began:
            print("This stage was frozen during a request, and ends itself.", file=sys.stderr)
            os._exit(1)

    def _keep_ticking(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            now = self._clocks()
            if self._is_stalled(now):
                self._woke = now[0]
            self._tick = now
            if now[0] - self._ended > _TICK_SECONDS / 2:
                signal.setitimer(signal.ITIMER_REAL, 0)

    def _is_stalled(self, now: tuple[float, float]) -> bool:
        wall, worked = self._tick
        return now[0] - wall > _STALL_SECONDS and now[1] - worked < _WORKED_SECONDS

    def _clocks(self) -> tuple[float, float]:
        return time.monotonic(), time.clock_gettime(self._work_clock)
