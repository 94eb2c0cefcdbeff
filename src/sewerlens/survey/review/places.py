"""Tells whether two observations, made with different models or thresholds, are of one thing."""

from collections.abc import Callable, Sequence

from sewerlens.core.boxes import iou
from sewerlens.core.catalogue import meaning_of
from sewerlens.survey.records import Observation, picture_time
from sewerlens.survey.tracking.clock import middle_hour

_SAME_KIND_IOU = 0.3
_OTHER_KIND_IOU = 0.5
_NEAR_DISTANCE = {"m": 0.3, "ft": 1.0, None: 0.3}
_NEAR_HOURS = 2
# Below any overlap of boxes, which is better evidence.
_SAME_TIME_LIKENESS = 0.2


def first_seen(observation: Observation) -> float | None:
    """When it is first seen, or for a still its position. An addition may have neither."""
    if observation.start_time is None and observation.frame:
        return picture_time(observation.frame)
    return observation.start_time


def likeness(earlier: Observation, later: Observation, *, any_label: bool = False) -> float:
    """0 for two things; more, the better they agree. Only with `any_label` may labels differ."""
    is_same_kind = meaning_of(earlier.label) == meaning_of(later.label)
    if not (is_same_kind or any_label) or _are_apart_in_time(earlier, later):
        return 0
    first, second = earlier.boxes, later.boxes
    if shared := first.keys() & second.keys():
        # The picture that the reviewer judged counts alone, if it can.
        keys = [earlier.frame] if earlier.frame in shared else list(shared)
        overlap = sum(float(iou(first[key], second[key])) for key in keys) / len(keys)
        least = _SAME_KIND_IOU if is_same_kind else _OTHER_KIND_IOU
        return overlap + is_same_kind if overlap >= least else 0
    return _SAME_TIME_LIKENESS if is_same_kind and _coincide(earlier, later) else 0


def pair_off(
    earlier: Sequence[Observation],
    later: Sequence[Observation],
    alike: Callable[[Observation, Observation], float],
) -> dict[str, Observation]:
    """For each id of `earlier` that has one, its own partner in `later`. Equal ids come first."""
    free = {found.id: found for found in later}
    partners = {found.id: free.pop(found.id) for found in earlier if found.id in free}
    pairs = [
        (score, found.id, other.id)
        for found in earlier
        if found.id not in partners
        for other in free.values()
        if (score := alike(found, other))
    ]
    for _, earlier_id, later_id in sorted(pairs, reverse=True):
        if earlier_id not in partners and later_id in free:
            partners[earlier_id] = free.pop(later_id)
    return partners


def _are_apart_in_time(first: Observation, second: Observation) -> bool:
    if first.start_time is None or second.start_time is None:
        return False
    last_start = max(first.start_time, second.start_time)
    return last_start > min(
        first.end_time or first.start_time, second.end_time or second.start_time
    )


def _coincide(first: Observation, second: Observation) -> bool:
    """For observations at one time with no picture in common, as after another sampling rate."""
    if first.start_time is None or second.start_time is None:
        return False
    if (
        first.distance is not None
        and second.distance is not None
        and first.unit == second.unit
        and abs(first.distance - second.distance) > _NEAR_DISTANCE[first.unit]
    ):
        return False
    hours = [middle_hour(found.clock_from, found.clock_to) for found in (first, second)]
    return (
        hours[0] is None
        or hours[1] is None
        or abs((hours[0] - hours[1] + 6) % 12 - 6) <= _NEAR_HOURS
    )
