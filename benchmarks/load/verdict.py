"""Whether a load held its budget, and whether the generator could be trusted to apply it."""

import time
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, field

from locust.stats import StatsEntry, calculate_response_time_percentile

# A process that is busier than this delays its own requests.
_MOST_BUSY = 0.8


@dataclass(frozen=True)
class Window:
    """The requests that ended in some span of time; `times` counts them by milliseconds."""

    times: Counter[int]
    failures: int

    @classmethod
    def of(cls, entry: StatsEntry) -> "Window":
        """From the start until now."""
        return cls(Counter(entry.response_times), entry.num_failures)

    def latency(self, percentile: float) -> int:
        """In milliseconds."""
        return calculate_response_time_percentile(self.times, self.times.total(), percentile / 100)

    def miss(self, options: Namespace) -> str | None:
        """How the budget was missed, if it was."""
        if self.failures:
            return f"{self.failures} request(s) failed"
        if not self.times:
            return "no request was answered"
        if (latency := self.latency(options.percentile)) > options.budget_ms:
            return f"p{options.percentile:g} is {latency} ms, over {options.budget_ms:g} ms"
        return None


@dataclass
class Effort:
    """One generator process's work, from its first request to its latest answer."""

    requests: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    _start: tuple[float, float] = field(
        default_factory=lambda: (time.monotonic(), time.process_time())
    )

    def count(self) -> None:
        """Record one more answer."""
        self.requests += 1
        self.seconds = time.monotonic() - self._start[0]
        self.cpu_seconds = time.process_time() - self._start[1]

    @property
    def is_saturated(self) -> bool:
        """Whether the figures say more about the generator than about the server."""
        return self.cpu_seconds > _MOST_BUSY * self.seconds

    def __str__(self) -> str:
        return (
            f"sent {self.requests / self.seconds:.0f} a second on "
            f"{self.cpu_seconds / self.seconds:.0%} of a core, so it could send about "
            f"{self.requests / self.cpu_seconds:.0f}"
        )
