"""Decides when each survey is due, so that the reports do not depend on which worker is first."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from sewerlens.survey.archive.tasks import Attempt, Task, Workers, failure
from sewerlens.survey.archive.updating import Job, SurveyResult
from sewerlens.survey.records.tracked import FootageSeen

_KILLER = "each worker that tried it died; it may be damaged, or need more memory than they have"


def hand_out(
    groups: Sequence[Sequence[Job]], workers: Workers, out: Path
) -> Iterator[tuple[Job, SurveyResult, FootageSeen | None]]:
    """Each job as it ends. Only a few are out at a time, so a long list costs the workers nothing.

    Within a group, which may be copies, each waits for the one before: the first names the report.
    A survey that another process is working on is left until last. One that was out when workers
    died is tried again by itself, since Dask blames every task that a dead worker had been given.
    """
    due = deque(Task(group[0]) for group in groups)
    following = {job.files.path: after for group in groups for job, after in pairwise(group)}
    suspects: deque[Task] = deque()
    running: dict[Future[Attempt], Task] = {}
    while due or running or suspects:
        while due and len(running) < workers.capacity:
            task = due.popleft()
            running[workers.submit(task)] = task
        if is_alone := not running:
            task = suspects.popleft()
            running[workers.submit(task)] = task
        future = workers.first_finished(running)
        task, (result, footage, lost_workers) = running.pop(future), workers.attempt_of(future)
        if lost_workers and is_alone:
            result = failure(task.job, out, _KILLER)
        if result is None:
            (suspects if lost_workers else due).append(replace(task, waits=True))
            continue
        if after := following.get(task.job.files.path):
            own = {footage.hash: task.job} if footage else {}
            due.append(Task(after, {**own, **task.originals}, waits=True))
        yield task.job, result, footage
