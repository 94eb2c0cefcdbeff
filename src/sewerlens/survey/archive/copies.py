"""Finds footage that may be a copy of other footage, without reading either whole."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from sewerlens.core.errors import InputError
from sewerlens.survey.archive.updating import Job
from sewerlens.survey.scan.identity import sampled_digest

_SAMPLE_BYTES = 16 << 10


def group_copies(jobs: Sequence[Job], sizes: Mapping[Path, int]) -> list[list[Job]]:
    """The jobs in their order, with those together that have the same size and sampled bytes."""
    counts = Counter(sizes.values())
    groups: dict[Path | str, list[Job]] = defaultdict(list)
    for job in jobs:
        likeness: Path | str = job.files.path
        if counts[sizes[job.files.path]] > 1:
            with contextlib.suppress(InputError):  # Its own task will tell of that.
                likeness = sampled_digest(job.files, _SAMPLE_BYTES)
        groups[likeness].append(job)
    return list(groups.values())
