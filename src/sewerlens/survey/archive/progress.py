"""How many hours of footage are done, and how long the rest will take."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from sewerlens.survey.archive.updating import SurveyResult


class Progress:
    """Of surveys with these `sizes` in bytes.

    Opening every video first would delay a large archive's start. So the length of those to come is
    judged from their bytes, by the finished ones of the same kind of file. `text` tells all that.
    """

    def __init__(
        self, sizes: Mapping[Path, int], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._sizes = sizes
        self._clock = clock
        self._finished = 0
        self._shares: dict[Path, float] = {}
        self._shares_in_use = threading.Lock()
        # These three are by the files' suffix.
        self._bytes_left: Counter[str] = Counter()
        self._bytes_timed: Counter[str] = Counter()
        self._seconds: dict[str, float] = {}
        for path, size in sizes.items():
            self._bytes_left[path.suffix.lower()] += size
        self._all_bytes = self._bytes_left.total()
        self._seconds_worked = 0.0
        self._working_since = clock()
        self.text = self._described()

    def advance(self, path: Path, share: float) -> None:
        """That share of a survey has been scanned."""
        with self._shares_in_use:
            self._shares[path] = min(share, 1)

    def finish(self, result: SurveyResult) -> None:
        """That survey has ended."""
        kind, size = result.source.suffix.lower(), self._sizes[result.source]
        with self._shares_in_use:
            self._shares.pop(result.source, None)
            self._bytes_left[kind] -= size
        self._finished += 1
        if result.survey and (seconds := result.survey.coverage.duration) and size:
            self._bytes_timed[kind] += size
            self._seconds[kind] = self._seconds.get(kind, 0) + seconds
            if result.status != "unchanged":
                self._seconds_worked += seconds
        if not self._seconds_worked:  # What was already done says nothing of the pace.
            self._working_since = self._clock()
        self.text = self._described()

    @property
    def share(self) -> float:
        """Of all the bytes."""
        with self._shares_in_use:
            begun = sum(self._sizes[path] * share for path, share in self._shares.items())
            return 1 - (self._bytes_left.total() - begun) / max(self._all_bytes, 1)

    def _described(self) -> str:
        text = f"{self._finished:,} of {len(self._sizes):,} surveys"
        done = sum(self._seconds.values())
        if not done:
            return text
        if self._finished == len(self._sizes):
            return f"{text}, {length_text(done)} of video"
        paces = {kind: self._seconds[kind] / self._bytes_timed[kind] for kind in self._seconds}
        usual = done / self._bytes_timed.total()
        to_do = sum(size * paces.get(kind, usual) for kind, size in self._bytes_left.items())
        text += f", {length_text(done)} of about {length_text(done + to_do)} of video"
        if not self._seconds_worked:
            return text
        left = to_do * (self._clock() - self._working_since) / self._seconds_worked
        return f"{text}, about {length_text(left)} left"


def length_text(seconds: float) -> str:
    """In the unit that suits it."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"
