"""A video's frame, which is decoded only if its picture is asked for."""

import itertools
from collections.abc import Iterable, Iterator
from enum import IntEnum
from operator import attrgetter
from typing import TYPE_CHECKING

import av

from sewerlens.core.decoding import Pixels, Size
from sewerlens.video.clock import slot_of
from sewerlens.video.picture import PictureConverter, SmallCopy

if TYPE_CHECKING:
    from sewerlens.video.groups import Group

PREVIEW_RATE = 6


class Kind(IntEnum):
    """What a frame is predicted from. The lower it is, the less it adds to the decoding."""

    KEY = 0
    FORWARD = 1
    BOTH_WAYS = 2


class Frame:
    """One that has no `group` is always decoded.

    Attributes:
        time: In seconds, as a player shows it.
        kind: What it is predicted from.
        coded_bytes: Its size in the file, or 0 if that is not known.
        group: The packets that it can be decoded from,
        number: and its place in the video's order of showing.
    """

    __slots__ = (
        "_converter",
        "_decoded",
        "_size",
        "_small",
        "coded_bytes",
        "group",
        "kind",
        "number",
        "time",
    )

    def __init__(
        self,
        time: float,
        kind: Kind,
        converter: PictureConverter,
        group: "Group | None" = None,
        number: int = 0,
        coded_bytes: int = 0,
    ) -> None:
        self.time, self.kind, self.coded_bytes = time, kind, coded_bytes
        self.group, self.number = group, number
        self._converter = converter
        self._decoded: av.VideoFrame | None = None
        self._small: SmallCopy | None = None
        self._size = (0, 0)

    @property
    def has_pixels(self) -> bool:
        """Whether `pixels` needs no decoding."""
        return self._decoded is not None

    @property
    def has_small(self) -> bool:
        """Whether `small` and `size` need none."""
        return self._decoded is not None or self._small is not None

    @property
    def size(self) -> Size:
        """The width and height of its `pixels`."""
        if not self.has_small:
            decode([self])
        return self._size

    def pixels(self) -> Pixels:
        """BGR [H, W, 3] in the display shape."""
        return self._converter(self._whole())

    def small(self) -> SmallCopy:
        """Its small copy, which is kept."""
        if self._small is None:
            self._small = self._converter.small(self._whole())
        return self._small

    def fill(self, decoded: av.VideoFrame, *, keeps_pixels: bool = True) -> None:
        """Take what the decoder gave, or only a small copy of it."""
        self._size = self._converter.size(decoded)
        if keeps_pixels:
            self._decoded = decoded
        else:
            self._small = self._converter.small(decoded)

    def shrink(self) -> None:
        """Keep only its small copy, if its pixels can be decoded again."""
        if self.group and self._decoded is not None:
            self.small()
            self._decoded = None

    def _whole(self) -> av.VideoFrame:
        if self._decoded is None and self.group:
            self.group.decode({self: True})
        assert self._decoded is not None
        return self._decoded


def decode(frames: Iterable[Frame]) -> None:
    """Decode those that have no small copy yet. That costs far less than asking one by one.

    The others of their groups get their pixels on the way, which would later take another pass.
    """
    lacking = (frame for frame in frames if not frame.has_pixels)
    for group, alike in itertools.groupby(lacking, attrgetter("group")):
        wanted = dict.fromkeys(alike, True)
        if not all(frame.has_small for frame in wanted):
            group.decode(wanted)


def preview_frames(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Those that a clip shows: in each 1/`PREVIEW_RATE` seconds, the cheapest to decode."""
    slots = itertools.groupby(frames, lambda frame: slot_of(frame.time, PREVIEW_RATE))
    return (min(within, key=attrgetter("kind")) for _, within in slots)
