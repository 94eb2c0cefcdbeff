"""Saved reviews, as a report's page writes them."""

import itertools
import json

from sewerlens.survey.review.decisions import Review

_counter = itertools.count(1)


def decisions(subject, reviewer="Ann", **fields):
    """On an observation, or on a (key, picture) pair. Each is later than all before it."""
    is_picture = isinstance(subject, tuple)
    named = {"picture": subject[0]} if is_picture else {"observation": subject.id}
    seen = [made.id for made in (subject[1] if is_picture else subject).decisions]
    made = []
    for field, value in fields.items():
        number = next(_counter)
        made.append(
            {
                **named,
                "id": f"d{number}",
                "field": field,
                "value": value,
                "reviewer": reviewer,
                "time": 1_800_000_000 + number,
                "seen": seen,
            }
        )
    return made


def review_of(survey, *made, added=()):
    """What a page that shows `survey` saves."""
    return Review(
        source_digest=survey.source_digest,
        report_id=survey.report_id,
        source=survey.source,
        observations=(*survey.observations, *added),
        pictures=survey.pictures,
        decisions=[decision for several in made for decision in several],
    )


def save(path, survey, *made, added=(), **changes):
    saved = review_of(survey, *made, added=added).model_dump(mode="json") | changes
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(saved))
    return path


def picture_of(survey, observation):
    return observation.frame, survey.pictures[observation.frame]
