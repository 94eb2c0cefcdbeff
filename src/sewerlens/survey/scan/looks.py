"""Which of the sampled frames show something new, and which may be spared the models."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from sewerlens.core.boxes import iou
from sewerlens.core.decoding import Pixels, Size
from sewerlens.survey.scan.camera import Motion, is_same_scene, stands_out
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.scan.legs import LONGEST_LEG_SECONDS
from sewerlens.survey.scan.pacing import Sample
from sewerlens.video.picture import thumbnail
from sewerlens.video.visibility import why_unseen

# A camera that has just stopped is usually looking at something, so a pause's first frames are
# inspected. After that one is enough now and then, in case of a change too small to notice.
_INSPECTED_AFTER_STOPPING_SECONDS = 1.1
_STILL_REFRESH_SECONDS = 5.0
_SPARED_WITHIN_SECONDS = LONGEST_LEG_SECONDS + 0.01
# Half of the travel over which a defect can be made out. One that no model knows must still show
# in two frames, since a lone unusual frame is taken for a passing joint.
_SPARED_WITHIN_RADII = 1.5
_HURRIED_SECONDS = 0.3
# A box that changes more than this is near, where each frame tells more of its place.
_SAME_BOX_IOU = 0.5


class Look:
    """A sample, and its entry in the scan. Its frame is decoded when first needed."""

    def __init__(self, sample: Sample, size: Size = (0, 0)) -> None:
        self.sample = sample
        self.scanned = ScannedFrame(
            sample.frame.time, size, advance=sample.advance, roll=sample.roll
        )

    @cached_property
    def pixels(self) -> Pixels:
        """Its whole picture, which both the counter and the models may want."""
        return self.sample.frame.pixels()

    @cached_property
    def small(self) -> Pixels:
        """Its thumbnail."""
        return thumbnail(self.sample.frame.small().grey())

    @cached_property
    def shows_pipe(self) -> bool:
        """Asking notes in its entry why it does not."""
        scanned = self.scanned
        scanned.unseen, scanned.size = why_unseen(self.small), self.sample.frame.size
        if scanned.unseen:
            scanned.advance = None
        return not scanned.unseen


def new_looks(
    samples: Iterable[Sample], on_sampled: Callable[[Look], None], *, stills: bool
) -> Iterator[Look]:
    """The frames that show something new. Every frame, new or not, goes to `on_sampled`."""
    motion = Motion()
    moved_at = looked_at = 0.0
    before: ScannedFrame | None = None
    for sample in samples:
        look = Look(sample, before.size) if before else Look(sample)
        scanned = look.scanned
        if sample.is_implied and before:
            scanned.unseen, scanned.moved = before.unseen, bool(scanned.advance)
            scanned.advance = None if scanned.unseen else scanned.advance
        elif look.shows_pipe:
            last = motion.last
            scanned.fingerprint = zlib.crc32(look.small.data) if sample.is_anchor else 0
            scanned.cut = stills and last is not None and not is_same_scene(last, look.small)
            scanned.moved = motion.has_moved(look.small, always=stills or bool(scanned.advance))
        on_sampled(look)
        before = scanned
        if scanned.unseen:
            continue
        if scanned.moved:
            moved_at = scanned.time
        has_just_stopped = scanned.time - moved_at <= _INSPECTED_AFTER_STOPPING_SECONDS
        is_stale = scanned.time - looked_at >= _STILL_REFRESH_SECONDS and sample.is_anchor
        if has_just_stopped or is_stale:
            looked_at = scanned.time
            yield look
        else:
            scanned.skipped = "still"


def in_pairs(looks: Iterable[Look]) -> Iterator[tuple[Look | None, Look]]:
    """Each frame that must be inspected, after the one before it that may be spared, if any."""
    last: Look | None = None
    held: Look | None = None
    for look in looks:
        if last and held and not _may_be_spared(last, held, look):
            yield None, held
            last, held = held, None
        if last and not held and not look.sample.is_anchor:
            held = look
        else:
            yield held, look
            last, held = look, None
    if held:
        yield None, held


def show_the_same(before: ScannedFrame, after: ScannedFrame) -> bool:
    """Whether two inspected frames leave no doubt that a frame between them could settle.

    Each strong detection is strong in the other frame too, and each weak one is only another name
    for a strong one. Two frames that show nothing also show the same.
    """

    def is_settled(found: Detection, own: ScannedFrame, other: ScannedFrame) -> bool:
        return any(
            twin.strong
            and (twin.label == found.label or not found.strong)
            and iou(twin.box, found.box) >= _SAME_BOX_IOU
            for twin in (other if found.strong else own).seen
        )

    return all(
        found.faint or is_settled(found, own, other)
        for own, other in ((before, after), (after, before))
        for found in own.seen
    )


def _may_be_spared(before: Look, between: Look, after: Look) -> bool:
    """Whether the frames on its two sides show all that `between` does."""
    steps = between.scanned.advance, after.scanned.advance
    is_hurried = after.scanned.time - between.scanned.time < _HURRIED_SECONDS
    return (
        after.scanned.time - before.scanned.time <= _SPARED_WITHIN_SECONDS
        and sum(abs(step or 0) for step in steps) <= _SPARED_WITHIN_RADII
        and not (is_hurried and None in steps)
        and (between.sample.is_implied or not stands_out(before.small, between.small, after.small))
    )
