"""The pictures that reviewers vouched for."""

from collections.abc import Iterator, Sequence

from sewerlens.survey.harvest.examples import Example
from sewerlens.survey.records import Observation, Survey
from sewerlens.survey.review.decisions import Review


def ticked_pictures(survey: Survey, reviews: Sequence[Review]) -> Iterator[Example]:
    """Those that a reviewer marked as fully boxed."""
    for key, picture in survey.pictures.items():
        if picture.complete and _is_settled(key, survey, reviews):
            shown = (found for found in survey.standing if key in found.boxes)
            boxes = [(found.label, found.boxes[key]) for found in shown]
            yield Example(key, "reviewed", boxes, is_complete=True)


def confirmed_pictures(survey: Survey) -> Iterator[Example]:
    """The picture in which each confirmed observation was judged."""
    confirmed = [
        found for found in survey.standing if found.is_confirmed and found.kind != "unusual"
    ]
    for key in dict.fromkeys(found.frame for found in confirmed if found.frame):
        shown = [found for found in confirmed if _is_in(key, found)]
        boxed = [found for found in shown if key in found.boxes]
        others = (found for found in survey.standing if _is_in(key, found) and found not in boxed)
        # A second crack with no box would be learned as sound wall.
        unsure = {found.label for found in others}
        boxes = [(found.label, found.boxes[key]) for found in boxed if found.label not in unsure]
        tags = dict.fromkeys((found.label,) for found in shown if found.label in unsure)
        yield Example(key, "reviewed", boxes, list(tags))


def _is_in(key: str, found: Observation) -> bool:
    return key == found.frame or key in found.boxes


def _is_settled(key: str, survey: Survey, reviews: Sequence[Review]) -> bool:
    """Whether the ticked picture's boxes are all there, named, agreed, and the ones vouched for."""
    shown = [found for found in survey.standing if _is_in(key, found)]
    if any(
        found.review == "conflict" or found.kind == "unusual" or key not in found.boxes
        for found in shown
    ):
        return False
    # A later model or threshold may have put a box in the picture, or taken one out.
    tick = survey.pictures[key].decisions[-1]
    then = next(r for r in reviews if any(made.id == tick.id for made in r.every_decision()))
    decided = {made.observation for review in reviews for made in review.every_decision()}

    def undecided(observations: Sequence[Observation]) -> list[str]:
        unnamed = (found for found in observations if found.id not in decided)
        return sorted(found.label for found in unnamed if key in found.boxes)

    return undecided(then.observations) == undecided(shown)
