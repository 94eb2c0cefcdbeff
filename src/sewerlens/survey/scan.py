"""The one pass over all of a survey's footage."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels
from sewerlens.survey.detectors import Detectors
from sewerlens.survey.filmstrip import Filmstrip
from sewerlens.survey.gauges import Gauge
from sewerlens.survey.reel import Reel
from sewerlens.survey.samples import Sample
from sewerlens.survey.scene import find_centre, has_moved, is_same_scene
from sewerlens.video.picture import is_blank, thumbnail
from sewerlens.video.reader import TimedFrame

# A camera that has just stopped is usually looking at something, so a pause's first frames are
# inspected. After that one is enough now and then, in case of a change too small to notice.
_INSPECTED_AFTER_STOPPING_SECONDS = 1.1
_STILL_REFRESH_SECONDS = 5.0
_JPEG_QUALITY = 90


@dataclass
class Scan:
    """The inspected frames, and the (time, is blank) of every sampled one."""

    samples: list[Sample] = field(default_factory=list)
    timeline: list[tuple[float, bool]] = field(default_factory=list)


def scan(
    frames: Iterable[TimedFrame],
    detectors: Detectors,
    gauge: Gauge,
    filmstrip: Filmstrip,
    reel: Reel,
    on_frame: Callable[[float], None],
    *,
    stills: bool,
) -> Scan:
    """Inspect the frames that show something new, reading the distance on the way."""
    result = Scan()

    def jobs() -> Iterator[tuple[Sample, bytes, tuple[TimedFrame, ...]]]:
        last_seen: Pixels | None = None
        moved_at = inspected_at = 0.0
        for frame in frames:
            on_frame(frame.time)
            small = thumbnail(frame.pixels)
            blank = is_blank(small)
            result.timeline.append((frame.time, blank))
            gauge.look(frame, blank=blank)
            if blank:
                continue
            moved = stills or last_seen is None or has_moved(last_seen, small)
            cut = stills and last_seen is not None and not is_same_scene(last_seen, small)
            if moved:
                last_seen, moved_at = small, frame.time
            elif (
                frame.time - moved_at > _INSPECTED_AFTER_STOPPING_SECONDS
                and frame.time - inspected_at < _STILL_REFRESH_SECONDS
            ):
                continue
            inspected_at = frame.time
            size = (frame.pixels.shape[1], frame.pixels.shape[0])
            sample = Sample(frame.time, size, [], find_centre(small, size), moved, cut)
            yield sample, encode_pixels(frame.pixels, _JPEG_QUALITY), frame.previews

    for sample, jpeg, previews in detectors.fill(jobs()):
        result.samples.append(sample)
        reel.add(sample, jpeg, previews)
        if sample.moved:
            filmstrip.offer(sample, jpeg)
    return result
