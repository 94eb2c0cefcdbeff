"""Which of the decisions on one observation or picture stand, and where they disagree."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sewerlens.survey.records import Decision
from sewerlens.survey.records.observation import VERDICT

_UNDATED = datetime.datetime.min.replace(tzinfo=datetime.UTC)
_REMOVALS = ("rejected", "deleted")


@dataclass(frozen=True)
class Standing:
    """`decisions` are in order of time, and `latest` has each field's last."""

    decisions: tuple[Decision, ...]
    latest: dict[str, Decision]
    conflicts: tuple[str, ...]

    @property
    def verdict(self) -> object:
        """`accepted`, `rejected`, `deleted` or None."""
        return self.latest[VERDICT].value if VERDICT in self.latest else None


def settle(decisions: Sequence[Decision]) -> Standing:
    """Only undated decisions depend on the order in which they are given."""
    by_field: dict[str, list[Decision]] = defaultdict(list)
    for decision in sorted(decisions, key=_age):
        by_field[decision.field].append(decision)
    rivals = {field: _not_replaced(made) for field, made in sorted(by_field.items())}
    # Taking one's own verdict back says nothing against another reviewer's.
    verdicts = [decision for decision in rivals.get(VERDICT, ()) if decision.value]
    opinions = rivals | ({VERDICT: verdicts} if verdicts else {})
    conflicts = {
        field
        for field, made in opinions.items()
        if any(decision.value != made[0].value for decision in made)
    }
    if any(
        removal.value in _REMOVALS and _are_independent(removal, renaming)
        for removal in verdicts
        for renaming in rivals.get("label", ())
    ):
        conflicts.add(VERDICT)
    return Standing(
        tuple(sorted((decision for made in rivals.values() for decision in made), key=_age)),
        {field: made[-1] for field, made in opinions.items()},
        tuple(sorted(conflicts)),
    )


def _age(decision: Decision) -> tuple[datetime.datetime, str]:
    return (decision.time, decision.id) if decision.time else (_UNDATED, "")


def _not_replaced(made: list[Decision]) -> list[Decision]:
    """A decision replaces those that its reviewer had seen, and their own earlier ones."""
    seen = {key for decision in made for key in decision.seen if key != decision.id}
    unseen = [decision for decision in made if decision.id not in seen] or made
    # By all that they made, so that an old file stays old after their later word was overruled.
    last_word = {
        _name(decision): decision.time for decision in made if decision.reviewer and decision.time
    }
    return [
        decision
        for decision in unseen
        if last_word.get(_name(decision), decision.time) == decision.time
    ] or unseen


def _are_independent(first: Decision, second: Decision) -> bool:
    is_one_person = bool(first.reviewer) and _name(first) == _name(second)
    return not (is_one_person or first.id in second.seen or second.id in first.seen)


def _name(decision: Decision) -> str:
    return " ".join(decision.reviewer.casefold().split())
