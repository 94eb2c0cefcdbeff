"""Works on an endless stream in threads, a bounded way ahead of its reader, and keeps its order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Answer = TypeVar("Answer")

# Fewer groups than this at a time would leave the far end idle between them.
_FEWEST_GROUPS = 4


def in_order(
    work: Callable[[Job], Answer], jobs: Iterable[Job], ahead: int = 8
) -> Iterator[Answer]:
    """Like `map`, with at most `ahead` jobs taken before their answers have been given."""
    return in_groups(lambda group: [work(job) for job in group], jobs, ahead, 1)


def read_ahead(items: Iterator[Job], ahead: int) -> Generator[Job, None, None]:
    """The items, made on a thread of their own. Closing this waits for the one in hand."""
    pool = ThreadPoolExecutor(1)
    try:
        pending = deque(pool.submit(next, items, None) for _ in range(ahead))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def in_groups(
    work: Callable[[list[Job]], list[Answer]], jobs: Iterable[Job], ahead: int, largest: int
) -> Iterator[Answer]:
    """`in_order`, for work that takes up to `largest` jobs at once.

    The first `ahead` go singly, so that a short run is spread as widely as it can be.
    """
    size = max(1, min(largest, ahead // _FEWEST_GROUPS))
    pending: deque[Future[list[Answer]]] = deque()
    pool = ThreadPoolExecutor(ahead)

    def answers() -> Iterator[Answer]:
        while pending:
            yield from pending.popleft().result()

    ready = answers()
    group: list[Job] = []
    try:
        for taken, job in enumerate(jobs, start=1):
            group.append(job)
            if taken <= ahead or len(group) == size:
                pending.append(pool.submit(work, group))
                group = []
            if taken >= ahead:
                yield next(ready)
        pending.extend(pool.submit(work, [job]) for job in group)
        yield from ready
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
