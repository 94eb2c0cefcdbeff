"""Reads a few moments of a video again, decoding only the groups that they lie in."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from sewerlens.video.clock import slot_of
from sewerlens.video.frame import PREVIEW_RATE, Frame, preview_frames
from sewerlens.video.reader import VideoReader, read_in_groups

# A time that is farther than this from every frame lies in a hole, or past the end.
_NEAREST_SECONDS = 1.0


def read_excerpts(
    path: Path,
    times: Iterable[float],
    on_picture: Callable[[float, Frame], None],
    slots: Collection[int] = (),
    on_preview: Callable[[Frame], None] = lambda frame: None,
) -> None:
    """Hand over decoded frames in order. The first ones come again if the file is damaged.

    The packets are read from the start, since in some files a seek changes the frames' times.

    Args:
        path: The video.
        times: Each is given to `on_picture` with the frame nearest to it, unless none is near.
        on_picture: May ask for the frame's pixels.
        slots: Each 1/`PREVIEW_RATE` of a second whose preview goes to `on_preview`.
        on_preview: May ask for the frame's small copy.
    """
    ordered = sorted(times)

    def read(video: VideoReader) -> None:
        pictures: dict[Frame, list[float]] = {}

        def wanted() -> Iterator[tuple[Frame, bool]]:
            waiting, last_slot = deque(ordered), max(slots, default=-1)
            for slot, frames, following in _by_slot(video.timeline()):
                chosen = {*preview_frames(frames)} if slot in slots else set()
                while waiting and waiting[0] < (frames[-1].time + following) / 2:
                    time = waiting.popleft()
                    nearest = min(frames, key=lambda frame: abs(frame.time - time))
                    if abs(nearest.time - time) <= _NEAREST_SECONDS:
                        pictures.setdefault(nearest, []).append(time)
                        chosen.add(nearest)
                if chosen:
                    yield from ((frame, frame in pictures) for frame in frames if frame in chosen)
                if not waiting and slot >= last_slot:
                    return

        for frame in video.decode_ahead(wanted()):
            for time in pictures.pop(frame, ()):
                on_picture(time, frame)
            if slot_of(frame.time, PREVIEW_RATE) in slots:
                on_preview(frame)

    if ordered or slots:
        read_in_groups(path, read)


def _by_slot(frames: Iterable[Frame]) -> Iterator[tuple[int, list[Frame], float]]:
    """Each preview's slot, its frames, and the time of the frame after them."""
    slots = itertools.groupby(frames, lambda frame: slot_of(frame.time, PREVIEW_RATE))
    listed = ((slot, list(within)) for slot, within in slots)
    for own, following in itertools.pairwise(itertools.chain(listed, [None])):
        if own:
            yield *own, following[1][0].time if following else math.inf
