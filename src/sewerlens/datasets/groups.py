"""Which frames belong together, and so in one split."""

import re
from collections.abc import Hashable, Iterable, Sequence

from sewerlens.core.errors import UsageError
from sewerlens.datasets.copies import find_copies
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.datasets.loading import OnProgress
from sewerlens.datasets.names import original_of, video_of

Link = tuple[int, int]


def copy_links(frames: Sequence[Frame], on_progress: OnProgress) -> list[Link]:
    """Pairs of positions that are one file, look alike, or are named as copies of one original."""
    originals = [original_of(frame.path) for frame in frames]
    marked = {
        name for frame, name in zip(frames, originals, strict=True) if name != frame.path.stem
    }
    names = (
        name if name in marked else frame.path
        for frame, name in zip(frames, originals, strict=True)
    )
    return find_copies(frames, on_progress) + links_by(names)


def videos(dataset: Dataset, pattern: str | None = None) -> list[str | None]:
    """Each frame's pipe or video; with a `pattern`, the first group that it finds in the path."""
    paths = [frame.path for frame in dataset.frames]
    if pattern is None:
        in_folders = len({path.parent for path in paths}) > len(dataset.splits)
        return [
            frame.pipe or video_of(frame.path, dataset.classes, in_folders)
            for frame in dataset.frames
        ]
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise UsageError(f"'{pattern}' is not a regular expression: {error}") from error
    found = [search(path.as_posix()) for path in paths]
    if not any(found):
        raise UsageError(f"'{pattern}' matches no frame's path")
    return [one[min(1, len(one.groups()))] if one else None for one in found]


def links_by(keys: Iterable[Hashable | None]) -> list[Link]:
    """Pairs that join the positions with equal keys."""
    first: dict[Hashable, int] = {}
    links = ((first.setdefault(key, at), at) for at, key in enumerate(keys) if key)
    return [link for link in links if link[0] != link[1]]


def connected(count: int, links: Iterable[Link]) -> list[list[int]]:
    """The positions below `count`, in the groups that `links` join."""
    parent = list(range(count))

    def root(at: int) -> int:
        while parent[at] != at:
            parent[at] = parent[parent[at]]
            at = parent[at]
        return at

    for first, second in links:
        parent[root(second)] = root(first)
    groups: dict[int, list[int]] = {}
    for at in range(count):
        groups.setdefault(root(at), []).append(at)
    return list(groups.values())
