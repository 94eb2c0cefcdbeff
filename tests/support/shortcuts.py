"""A scan without its shortcuts, to hold the usual one against."""

from contextlib import contextmanager
from unittest.mock import patch

from sewerlens.survey.scan import looks, sampling
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.video.reader import VideoReader

# A little more than the camera travels between two samples.
_SAME_PLACE = {"m": 0.15, "ft": 0.5, None: 0.5}


def _read_every_frame(path, read):
    with VideoReader(path) as video:
        return read(video)


@contextmanager
def without_shortcuts():
    """Every frame is decoded, and each sample of a moving picture is inspected at full size."""
    with (
        patch.object(sampling, "read_in_groups", _read_every_frame),
        patch.object(looks, "_may_be_spared", lambda *frames: False),
        patch.object(Detectors, "is_enough", lambda self, size: False),
    ):
        yield


def differences(usual, whole):
    """The observations that one survey has and the other has not, and any other gap in it."""

    def is_near(one, other, reach):
        return one == other or (None not in (one, other) and abs(one - other) <= reach)

    def is_twin(one, other):
        reach = _SAME_PLACE[one.unit]
        return (
            one.label == other.label
            and one.start_time <= other.end_time
            and other.start_time <= one.end_time
            and is_near(one.distance, other.distance, reach)
            and is_near(one.end_distance, other.end_distance, reach)
            and all(
                a == b or (a and b and abs((a - b + 6) % 12 - 6) <= 1)
                for a, b in ((one.clock_from, other.clock_from), (one.clock_to, other.clock_to))
            )
        )

    def described(side, one):
        places = (one.start_time, one.distance, one.end_distance, one.clock_from, one.clock_to)
        return side, one.label, one.score, *places

    left, found = list(usual.observations), []
    for one in whole.observations:
        twin = next((other for other in left if is_twin(one, other)), None)
        left.remove(twin) if twin else found.append(described("lost", one))
    reasons = [[gap.reason for gap in side.coverage.not_inspected] for side in (usual, whole)]
    gaps = [] if reasons[0] == reasons[1] else [("not inspected", *reasons)]
    return found + [described("added", one) for one in left] + gaps
