"""What the pages say of observations. wording.js says the same of those changed in a browser."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PureWindowsPath

from sewerlens.standards.codes import CODES, code_named, implied_char_1
from sewerlens.survey.records import Observation, Run, Survey

_REVIEW_TEXTS = {None: "not reviewed", "conflict": "reviewers disagree"}


def spoken(label: str) -> str:
    """A label as words."""
    return label.replace("_", " ")


def plural(count: int, noun: str) -> str:
    """Such as `2 defects`."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def time_text(seconds: float | None) -> str:
    """As a video player shows it."""
    if seconds is None:
        return ""
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def file_name(source: str) -> str:
    """Pages go to clients, who are not shown the inspector's folders."""
    return PureWindowsPath(source).name or source


def without_folders(text: str, source: str) -> str:
    """A message about `source`, with its name in place of its path."""
    return text.replace(source, file_name(source))


def run_title(survey: Survey, run: Run) -> str:
    """The pipe's id, or else the footage's name."""
    place = f", run {run.number}" if len(survey.runs) > 1 else ""
    return run.pipe.id or f"{file_name(survey.source)}{place}"


def time_of(observation: Observation, survey: Survey) -> float | None:
    """The time of its picture, so that a player shows there what the report shows."""
    picture = survey.pictures.get(observation.frame or "")
    return picture.time if picture and picture.time is not None else observation.start_time


def length_text(start: float | None, end: float | None, unit: str | None) -> str:
    """A distance, or a stretch."""
    if start is None:
        return ""
    return _joined(" ", _joined(" to ", f"{start:.2f}", end is not None and f"{end:.2f}"), unit)


def texts_of(observation: Observation, survey: Survey) -> dict[str, object]:
    """By the names of the templates' slots."""
    distance = length_text(observation.distance, observation.end_distance, survey.coverage.unit)
    clock = _joined(" to ", observation.clock_from, observation.clock_to)
    picture = survey.pictures.get(observation.frame or "")
    time = time_text(time_of(observation, survey)) or (picture and picture.image) or ""
    grade = observation.pacp_grade
    return {
        "number": observation.number,
        "label": spoken(observation.label),
        "kind": "(feature)" if observation.kind == "feature" else "",
        "details": _details_text(observation),
        "code": _joined(" ", observation.code, _char_1(observation), observation.char_2),
        "pacp": _joined(", ", observation.pacp, grade and f"grade {grade}"),
        "distance": distance,
        "clock": clock,
        "time": time,
        "place": _joined(" \u00b7 ", distance, clock and f"{clock} o'clock", time),
        "review": _REVIEW_TEXTS.get(observation.review, observation.review),
        "note": observation.note or "",
    }


def headline(standing: Sequence[Observation], nothing: str) -> str:
    """A run in one line, which says `nothing` if there is no defect."""
    kinds = Counter(observation.kind for observation in standing)
    counts = _joined(
        ", ",
        plural(kinds["defect"], "defect") if kinds["defect"] else nothing,
        kinds["unusual"] and plural(kinds["unusual"], "unusual place"),
        kinds["feature"] and plural(kinds["feature"], "feature"),
    )
    waiting = sum(observation.is_waiting for observation in standing)
    review = f"{waiting} not yet reviewed." if waiting else "All reviewed."
    return _joined(" ", f"{counts}.", standing and review)


def _details_text(observation: Observation) -> str:
    code = CODES.get(observation.code or "") or code_named(observation.label)
    char_1, char_2 = _char_1(observation), observation.char_2
    first = code.quantity(char_1) if code else None
    second = code.quantity_2[0] if code and code.quantity_2 else None
    amounts = ((observation.quantity_1, first), (observation.quantity_2, second))
    return _joined(
        ", ",
        code.char_1.get(char_1, char_1) if code and char_1 else char_1,
        code.char_2.get(char_2, char_2) if code and char_2 else char_2,
        *(
            _joined(" ", f"{amount:.12g}", quantity and quantity.unit)
            for amount, quantity in amounts
            if amount is not None
        ),
        observation.at_joint and "at a joint",
    )


def _char_1(observation: Observation) -> str | None:
    return observation.char_1 or implied_char_1(observation.label, observation.code)


def _joined(separator: str, *parts: object) -> str:
    return separator.join(str(part) for part in parts if part)
