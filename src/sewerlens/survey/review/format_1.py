"""Reviews and reviewed reports of format 1, which held whole observations, as decisions.

They have no names or times, and do not say what the reviewer had seen. So they replace nothing:
where one disagrees with another decision, that is a conflict.
"""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from sewerlens.core.manifest import Record
from sewerlens.core.versioned import short_hash
from sewerlens.survey.records import Box, Decision, Hour, Key, Observation, Survey
from sewerlens.survey.records.observation import COMPLETE, VERDICT
from sewerlens.survey.review.decisions import Review

_FIELDS = ("label", "distance", "end_distance", "clock_from", "clock_to", "box", "note")


class Entry(Record):
    """An observation as the reviewer left it. `frame` and `start_time` place an added one."""

    label: str = Field(min_length=1)
    distance: float | None = None
    end_distance: float | None = None
    clock_from: Hour | None = None
    clock_to: Hour | None = None
    box: Box | None = None
    note: str | None = None
    id: Key
    review: Annotated[
        Literal["accepted", "rejected", "edited", "added"],
        BeforeValidator(lambda typed: str(typed).strip().lower()),
    ]
    frame: Key | None = None
    start_time: float | None = None


class FirstReview(Record):
    """A review file of format 1. `complete` is by picture."""

    format_version: int = 1
    report_id: Key
    source: str = ""
    folder: str = ""
    observations: tuple[Entry, ...] = ()
    complete: dict[Key, bool] = Field(default_factory=dict)

    @property
    def key(self) -> str:
        """The name under which format 1 kept it."""
        return short_hash(self.model_dump_json(indent=2))


def converted(saved: FirstReview, machine: Survey, now: Survey) -> Review:
    """The review as decisions: a field is decided if it differs from the model's, and from `now`.

    Args:
        saved: The review.
        machine: What the machine had found in the report in which it was made.
        now: The report today.
    """
    places = {found.id: found for found in machine.observations}
    current = {found.id: found for found in now.observations}
    decisions: list[Decision] = []
    for entry in saved.observations:
        if entry.id not in places and (
            entry.review in ("added", "rejected") or entry.id in current
        ):
            places[entry.id] = current.get(entry.id) or _addition(entry, machine)
        decisions += _changes(entry, places.get(entry.id), current.get(entry.id))
    decisions += [_decision(COMPLETE, tick, picture=key) for key, tick in saved.complete.items()]
    return Review(
        source_digest=machine.source_digest,
        report_id=saved.report_id,
        source=saved.source,
        observations=tuple(places.values()),
        pictures=machine.pictures,
        decisions=tuple(decisions),
    )


def applied_in(survey: Survey) -> FirstReview:
    """One review that does what all those that were applied to a report of format 1 did."""
    entries = (
        Entry.model_validate(found.model_dump(include=set(Entry.model_fields)))
        for found in survey.observations
        if found.review
    )
    return FirstReview(
        report_id=survey.report_id,
        source=survey.source,
        observations=tuple(entries),
        complete={key: True for key, picture in survey.pictures.items() if picture.complete},
    )


def _addition(entry: Entry, machine: Survey) -> Observation:
    return Observation(
        id=entry.id,
        label=entry.label,
        frame=entry.frame,
        start_time=entry.start_time,
        end_time=entry.start_time,
        unit=machine.coverage.unit,
    )


def _changes(entry: Entry, *known: Observation | None) -> Iterator[Decision]:
    verdict = "rejected" if entry.review == "rejected" else "accepted"
    yield _decision(VERDICT, verdict, observation=entry.id)
    values = entry.model_dump(mode="json", exclude_unset=True)
    for name in _FIELDS:
        before = [getattr(observation, name) for observation in known if observation]
        if name in values and getattr(entry, name) not in before:
            yield _decision(name, values[name], observation=entry.id)


def _decision(field: str, value: Any, **subject: str) -> Decision:
    """Its id follows from its contents, since each saved file repeats the earlier ones."""
    key = short_hash(json.dumps([subject, field, value]))
    return Decision.model_validate({"id": key, "field": field, "value": value, **subject})
