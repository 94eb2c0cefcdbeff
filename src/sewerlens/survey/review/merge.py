"""Lays the decisions of all reviews over what the machine found.

An observation that has been decided stays as its reviewer saw it, whatever the machine finds
later. It takes the place of the machine's own observation of the same thing, if there is one.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sewerlens.standards.codes import CODES
from sewerlens.survey.distance.odometer import convert
from sewerlens.survey.records import (
    Decision,
    Editable,
    Kind,
    Observation,
    Picture,
    Survey,
    Verdict,
    codes_of,
    kind_of_label,
)
from sewerlens.survey.records.observation import COMPLETE, VERDICT
from sewerlens.survey.review.decisions import Review
from sewerlens.survey.review.places import first_seen, likeness, pair_off
from sewerlens.survey.review.standing import Standing, settle

_EDITABLE = set(Editable.model_fields)
_DISTANCES = ("distance", "end_distance")
_CODES = ("code", "pacp")


@dataclass
class _Subject:
    """An observation that decisions were made about, as `review` first showed it.

    `shown_as` has, for each decision, the observation as that reviewer had it.
    """

    place: Observation
    review: Review
    decisions: list[Decision] = field(default_factory=list)
    shown_as: dict[str, Observation] = field(default_factory=dict)


def with_decisions(
    machine: Survey, spare_pictures: dict[str, Picture], reviews: Sequence[Review]
) -> Survey:
    """The survey as reviewed. Of the `spare_pictures`, it gains those that decisions refer to."""
    subjects, ticks, ids = _gather(reviews)
    pictures = spare_pictures | machine.pictures
    standings = {key: settle(subject.decisions) for key, subject in subjects.items()}

    named = {key: _as_named(subjects[key].place, standings[key], machine) for key in subjects}

    def alike(place: Observation, found: Observation) -> float:
        if place.is_addition and subjects[place.id].review.report_id == machine.report_id:
            return 0  # Its reviewer had the other in view.
        # Only a confirmed defect settles what is there. Nothing else may hide another label.
        is_settled = standings[place.id].verdict == "accepted" and not place.is_addition
        any_label = is_settled and (named[place.id].kind == "defect" or found.kind == "unusual")
        return max(likeness(place, found, any_label=any_label), likeness(named[place.id], found))

    present = [s.place for s in subjects.values() if not _is_deleted(standings[s.place.id])]
    partners = pair_off(present, machine.observations, alike)
    taken = {partner.id for partner in partners.values()}
    observations = [found for found in machine.observations if found.id not in taken] + [
        _decided(subjects[place.id], standings[place.id], partners.get(place.id), machine, pictures)
        for place in present
        if place.is_addition or place.id in partners or _has_effect(standings[place.id])
    ]
    order = {found.id: position for position, found in enumerate(machine.observations)}
    order |= {key: order[partner.id] for key, partner in partners.items()}
    observations.sort(
        key=lambda found: (
            (math.inf, 0)
            if found.is_addition
            else (first_seen(found) or 0, order.get(found.id, -1))
        )
    )

    shown = {*machine.pictures, *ticks, *(found.frame for found in observations)}
    kept = {key: _ticked(pictures[key], ticks[key]) for key in sorted(pictures) if key in shown}
    numbered = (
        found.model_copy(
            update={
                "number": number,
                "other_boxes": {key: box for key, box in found.other_boxes.items() if key in kept},
            }
        )
        for number, found in enumerate(observations, start=1)
    )
    return machine.model_copy(
        update={"observations": tuple(numbered), "pictures": kept, "decision_ids": ids}
    )


def without_decisions(survey: Survey) -> Survey:
    """What the machine had found, as far as a reviewed survey tells."""
    unticked = {"complete": False, "decisions": (), "conflicts": ()}
    update = {
        "observations": tuple(
            _as_detected(found, survey) for found in survey.observations if not found.is_addition
        ),
        "pictures": {
            key: kept.model_copy(update=unticked) for key, kept in survey.pictures.items()
        },
        "reviews": (),
        "decision_ids": (),
    }
    return survey.model_copy(update=update)


def _gather(
    reviews: Sequence[Review],
) -> tuple[dict[str, _Subject], dict[str, list[Decision]], tuple[str, ...]]:
    """The decisions by observation and by picture, each once, and all their ids."""
    subjects: dict[str, _Subject] = {}
    ticks: dict[str, list[Decision]] = defaultdict(list)
    known_as: dict[str, _Subject] = {}
    ids: set[str] = set()
    listings = [{found.id: found for found in review.observations} for review in reviews]
    for review, listed in zip(reviews, listings, strict=True):
        for decision in review.every_decision():
            if decision.id in ids:
                continue
            ids.add(decision.id)
            if decision.picture:
                ticks[decision.picture].append(decision)
                continue
            shown = listed[str(decision.observation)]
            if shown.id not in known_as:
                known_as[shown.id] = _twin(
                    shown, review, subjects, listings
                ) or subjects.setdefault(shown.id, _Subject(shown, review))
            known_as[shown.id].decisions.append(decision)
            known_as[shown.id].shown_as[decision.id] = shown
    return subjects, ticks, tuple(sorted(ids))


def _twin(
    shown: Observation,
    review: Review,
    subjects: dict[str, _Subject],
    listings: Sequence[dict[str, Observation]],
) -> _Subject | None:
    """The same thing under another id, decided by someone who had another model or threshold."""
    scored = (
        (likeness(subject.place, shown), key)
        for key, subject in subjects.items()
        if subject.review.report_id != review.report_id
        and not any(key in listed and shown.id in listed for listed in listings)
    )
    score, key = max(scored, default=(0, ""))
    return subjects[key] if score else None


def _as_named(place: Observation, standing: Standing, survey: Survey) -> Observation:
    """With the label and box that its reviewers gave it."""
    given: dict[str, Any] = {
        name: standing.latest[name].value for name in ("label", "box") if name in standing.latest
    }
    if "label" in given:
        given["kind"] = kind_of_label(str(given["label"]), survey.models)
    return place.model_copy(update=given)


def _is_deleted(standing: Standing) -> bool:
    return standing.verdict == "deleted" and VERDICT not in standing.conflicts


def _has_effect(standing: Standing) -> bool:
    """Not if its reviewer only gave a verdict, and took it back."""
    return bool(standing.verdict or standing.latest.keys() - {VERDICT})


def _ticked(picture: Picture, decisions: list[Decision]) -> Picture:
    if not decisions:
        return picture
    standing = settle(decisions)
    is_complete = bool(standing.latest[COMPLETE].value) and not standing.conflicts
    update = {"decisions": standing.decisions, "conflicts": standing.conflicts}
    return picture.model_copy(update={"complete": is_complete, **update})


def _as_detected(observation: Observation, survey: Survey) -> Observation:
    own = observation.detected.model_dump() if observation.detected else {}
    if own and own["label"] != observation.label:
        usual = codes_of(own["label"], survey.models, survey.codes)
        own |= {name: own[name] or usual[name] for name in _CODES}
        own["kind"] = kind_of_label(own["label"], survey.models)
    undecided = {"review": None, "detected": None, "decisions": (), "conflicts": ()}
    return observation.model_copy(update=own | undecided | {"snapshot": None})


def _decided(
    subject: _Subject,
    standing: Standing,
    partner: Observation | None,
    machine: Survey,
    pictures: dict[str, Picture],
) -> Observation:
    base = _brought_up_to_date(subject, partner, machine, pictures)
    values: dict[str, Any] = {
        name: decision.value for name, decision in standing.latest.items() if name != VERDICT
    }
    for name in values.keys() & set(_DISTANCES):
        typed_in = subject.shown_as[standing.latest[name].id].unit
        values[name] = values[name] and convert(values[name], typed_in, base.unit)
    label = values.get("label", base.label)
    usual = codes_of(label, machine.models, machine.codes)
    kind = base.kind
    if label != base.label or base.is_addition or values.get("code"):
        kind = _kind(label, values.get("code"), machine)
    if label == base.label:
        usual = {name: getattr(base, name) or usual[name] for name in _CODES}
    values |= {name: values.get(name) or usual[name] for name in _CODES}

    detected = Editable(**base.model_dump(include=_EDITABLE))
    edited = Editable.model_validate(detected.model_dump() | values).model_dump()
    changed = {
        name for name, value in edited.items() if (value or None) != (getattr(base, name) or None)
    }
    # A box means something only in the picture in which it was drawn.
    frame = subject.shown_as[standing.latest["box"].id].frame if "box" in values else base.frame
    return base.model_copy(
        update={
            **edited,
            "kind": kind,
            "frame": frame if frame in pictures else None,
            "other_boxes": {key: box for key, box in base.boxes.items() if key != frame},
            "review": _state(standing, base, is_edited=bool(changed - {"note"})),
            "detected": detected if changed and not base.is_addition else None,
            "decisions": standing.decisions,
            "conflicts": standing.conflicts,
        }
    )


def _state(standing: Standing, base: Observation, *, is_edited: bool) -> Verdict | None:
    if standing.verdict == "rejected" and VERDICT not in standing.conflicts:
        return "rejected"
    if standing.conflicts:
        return "conflict"
    if base.is_addition:
        return "added" if standing.verdict or VERDICT not in standing.latest else None
    return ("edited" if is_edited else "accepted") if standing.verdict else None


def _brought_up_to_date(
    subject: _Subject, partner: Observation | None, machine: Survey, pictures: dict[str, Picture]
) -> Observation:
    """The observation before any decision, with today's distances, codes and run."""
    place, unit = _as_detected(subject.place, machine), machine.coverage.unit
    update: dict[str, Any] = {"unit": unit, "rank": None, "group": None}
    if place.is_addition:
        update["end_time"] = place.end_time or place.start_time
    if partner and partner.label == place.label:
        update |= {name: getattr(partner, name) for name in _CODES}
    elif place.kind != "feature":  # A manhole's code tells which end of the run it is at.
        update |= codes_of(place.label, machine.models, machine.codes)
    if partner:
        update["other_boxes"] = partner.boxes | place.other_boxes
        if not place.is_addition:
            update |= {"rank": partner.rank, "group": partner.group}

    then, now = (kept.get(place.frame or "") for kept in (subject.review.pictures, pictures))
    then = then or now
    before, after = (picture.distance if picture else None for picture in (then, now))
    if (before, place.unit) != (after, unit):
        shift = 0 if before is None or after is None else after - convert(before, place.unit, unit)
        for name in _DISTANCES:
            if partner:
                update[name] = getattr(partner, name)
            elif (value := getattr(place, name)) is not None:
                update[name] = round(convert(value, place.unit, unit) + shift, 2)

    time = first_seen(place)
    begun = [
        run.number for run in machine.runs if time is not None and (run.start_time or 0) <= time
    ]
    update["run"] = max(begun, default=max(1, min(place.run, len(machine.runs))))
    return place.model_copy(update=update)


def _kind(label: str, code: str | None, survey: Survey) -> Kind:
    """By the code if a reviewer chose one, or else by the label."""
    if listed := CODES.get((code or "")[:3].upper()):
        return "defect" if listed.kind == "defect" else "feature"
    return kind_of_label(label, survey.models)
