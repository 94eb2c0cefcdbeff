"""Adds users step by step, to find the largest load that holds the latency budget.

locust -f benchmarks/locustfile.py,benchmarks/step_shape.py --headless --budget-ms 200 Camera
"""

import logging
from typing import Any

from locust import LoadTestShape, events  # isort: skip

from load.verdict import Window

# The first part of a step is left out: users are starting, and workers report late.
_SETTLING = 0.25

log = logging.getLogger("sewerlens")


@events.init_command_line_parser.add_listener  # type: ignore[untyped-decorator]
def add_options(parser: Any) -> None:
    """The shape's own options."""
    add = parser.add_argument
    add("--step-users", type=int, default=2, help="Users to add at each step.")
    add("--step-seconds", type=float, default=20.0, help="The length of a step.")
    add("--max-users", type=int, default=200, help="The last step, if none misses the budget.")


class Steps(LoadTestShape):
    """Stops at the first step that misses the budget, and exits 1 if that is the very first."""

    def reset_time(self) -> None:
        super().reset_time()
        self._users, self._step_start, self._best = 0, 0.0, ""
        self._mark: tuple[float, Window] | None = None

    def tick(self) -> tuple[int, float] | None:
        assert self.runner is not None
        environment, now = self.runner.environment, self.get_run_time()
        options, total = environment.parsed_options, Window.of(self.runner.stats.total)
        assert options is not None
        step_users = max(1, options.step_users)
        if not self._users:
            self._users, environment.process_exit_code = step_users, 1
        elif self._mark is None:
            if self.runner.user_count < self._users and not total.failures:
                self._step_start = now
            elif now - self._step_start >= _SETTLING * options.step_seconds:
                self._mark = now, total
        elif now - self._step_start >= options.step_seconds:
            # A failure counts even while the step settles.
            window = Window(total.times - self._mark[1].times, total.failures)
            load = (
                f"{self._users} users, {window.times.total() / (now - self._mark[0]):.1f} frames "
                f"a second, p{options.percentile:g} {window.latency(options.percentile)} ms"
            )
            miss = window.miss(options)
            log.info("%s: %s", load, miss or "within the budget")
            if not miss:
                self._best, environment.process_exit_code = load, 0
            if miss or self._users + step_users > options.max_users:
                limit = "" if miss else " (the last step; raise --max-users)"
                log.info("Largest load within the budget: %s%s", self._best or "none", limit)
                return None
            self._users, self._step_start, self._mark = self._users + step_users, now, None
        return self._users, step_users
