"""Refuses a review that does not fit its report, before anything is changed."""

from collections.abc import Sequence

from sewerlens.survey.records import Observation, Survey
from sewerlens.survey.records.observation import VERDICT
from sewerlens.survey.review.decisions import Review


def with_places(saved: Review, *reports: Survey) -> Review:
    """With the reports' observations and pictures, where a program wrote only its decisions."""
    named = {decision.observation for decision in saved.decisions}
    if saved.observations and named - {None} <= {found.id for found in saved.observations}:
        return saved
    places = {found.id: found for survey in reports for found in survey.observations}
    places |= {found.id: found for found in saved.observations}
    pictures = {key: kept for survey in reports for key, kept in survey.pictures.items()}
    update = {"observations": tuple(places.values()), "pictures": pictures | saved.pictures}
    return saved.model_copy(update=update)


def fault_in(saved: Review, survey: Survey, earlier: list[Review]) -> str | None:
    """What is wrong with the decisions themselves, if anything."""
    places = {found.id: found for found in saved.observations}
    pictures = survey.pictures | saved.pictures
    made = {
        decision.id: (decision.field, decision.value)
        for review in earlier
        for decision in review.every_decision()
    }
    for decision in saved.every_decision():
        said = (decision.field, decision.value)
        if made.setdefault(decision.id, said) != said:
            return f"two different decisions have the id {decision.id}"
        if decision.picture:
            if decision.picture not in pictures:
                return f"the report has no picture {decision.picture}"
            continue
        name, place = f"observation {decision.observation}", places.get(decision.observation or "")
        if place is None:
            return f"{name} is not in the report"
        if said == (VERDICT, "deleted") and not place.is_addition:
            return f"{name} is the model's, so it can be rejected but not deleted"
        box = decision.value if decision.field == "box" else None
        if (place.frame or box) and place.frame not in pictures:
            return f"{name} names no picture of the report"
        if isinstance(box, list) and place.frame and not _fits(box, pictures[place.frame].size):
            return f"{name} has a box that is reversed or outside its picture"
    return None


def reversed_stretch(saved: Review, alone: Survey) -> str | None:
    """A fault if the review, applied `alone`, makes a stretch end before it starts."""
    typed = {
        decision.observation
        for decision in saved.decisions
        if decision.field in ("distance", "end_distance")
    }
    # Along a counter that runs down, every stretch ends at a lower figure.
    typed -= {found.id for found in saved.observations if _is_reversed(found)}
    wrong = (found.id for found in alone.standing if found.id in typed and _is_reversed(found))
    return next((f"observation {key} would end before it starts" for key in wrong), None)


def _is_reversed(observation: Observation) -> bool:
    start, end = observation.distance, observation.end_distance
    return start is not None and end is not None and end < start


def _fits(box: Sequence[object], size: tuple[int, int]) -> bool:
    x1, y1, x2, y2 = (float(str(corner)) for corner in box)
    return 0 <= x1 < x2 <= size[0] and 0 <= y1 < y2 <= size[1]
