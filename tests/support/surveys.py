"""Rendered trips with known defects. A route is (seconds, metres, degrees of pan)."""

from sewerlens.rendering.clip import Clip
from sewerlens.rendering.pipe import Defect

SIZE = (384, 288)

TRIPS = {
    "pauses": Clip(
        (Defect("roots", 1.0, 11), Defect("rupture", 2.2, 3), Defect("obstacle", 3.2)),
        ((0, 0, 0), (4, 0.7, 0), (12, 0.7, 0), (19, 1.9, 0), (22, 1.9, 0), (31, 3.6, 0)),
        SIZE,
        rate=2,
        seed=1,
    ),
    "reversing": Clip(
        (Defect("obstacle", 1.0), Defect("open_joint", 2.2)),
        ((0, 0, 0), (10, 1.9, 0), (18, 0.2, 0), (32, 2.7, 0)),
        SIZE,
        rate=2,
        seed=2,
    ),
    "two of a kind": Clip(
        (
            *(Defect("rupture", 1.0, 10), Defect("rupture", 1.05, 2)),
            *(Defect("roots", 2.2, 1), Defect("roots", 2.7, 1)),
            *(Defect("open_joint", 3.8), Defect("open_joint", 4.3)),
        ),
        ((0, 0, 0), (30, 4.7, 0)),
        SIZE,
        rate=2,
        seed=3,
    ),
    "panning, and a long deposit": Clip(
        (Defect("rupture", 1.0, 3), Defect("deposit", 2.2, length=2.0)),
        ((0, 0, 0), (5, 0.78, 0), (7, 0.78, 55), (10, 0.78, 55), (12, 0.78, 0), (33, 4.7, 0)),
        SIZE,
        rate=2,
        seed=4,
    ),
}

SHORT = Clip(
    (Defect("obstacle", 0.8), Defect("open_joint", 1.7)), ((0, 0, 0), (10, 2, 0)), SIZE, rate=4
)


def hour_of(observation):
    """The middle of its clock positions."""
    start, end = observation.clock_from, observation.clock_to
    return start if end is None else start + (end - start) % 12 / 2


def mismatches(observations, defects):
    """Empty if each defect is observed once, within 0.3 m and one hour, and nothing else is."""

    def fits(one, defect):
        if one.label != defect.label or abs(one.distance - defect.distance) > 0.3:
            return False
        if defect.length:
            if abs((one.end_distance or 0) - defect.distance - defect.length) > 0.3:
                return False
        elif one.end_distance is not None:
            return False
        if defect.label == "open_joint":
            return (one.clock_from, one.clock_to) == (12, 12)
        return one.clock_from and abs((hour_of(one) - defect.clock + 6) % 12 - 6) <= 1

    left, missed = list(observations), []
    for defect in defects:
        found = next((one for one in left if fits(one, defect)), None)
        left.remove(found) if found else missed.append(defect)
    return missed + [(o.label, o.distance, o.end_distance, o.clock_from, o.clock_to) for o in left]
