"""A report's runs as inspections, and their grades."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sewerlens.core.catalogue import look_up
from sewerlens.standards.code_list import ABANDONED, FINISH_NODE, NO_VISION, REMARK, START_NODE
from sewerlens.standards.codes import implied_char_1
from sewerlens.standards.fields import Coding
from sewerlens.standards.grading.grade import Grade
from sewerlens.standards.grading.isybau import defect_classes, grade_isybau
from sewerlens.standards.inspections import WAITING_REMARK, Entry, Frame, Inspection, Review
from sewerlens.standards.pipes import METRES, PipeFacts
from sewerlens.standards.spans import along_pipe
from sewerlens.survey.records import Observation, Run, Stretch, Survey, codes_of, picture_file
from sewerlens.survey.report.wording import file_name, time_of

# A crawler stands about this far inside the pipe when its counter starts, in metres.
_NEAR_NODE = 2.5
_REVIEWS: dict[str | None, Review] = {
    None: "unreviewed",
    "conflict": "unreviewed",
    "accepted": "accepted",
    "edited": "accepted",
    "added": "added",
    "rejected": "rejected",
}


def grade_run(survey: Survey, run: Run) -> Grade:
    """ISYBAU's class of the run's pipe. What waits for review counts towards the highest only."""
    return grade_isybau(inspection_of(survey, run))


def observation_class(observation: Observation, pipe: PipeFacts) -> tuple[int, int] | None:
    """The lowest and highest ISYBAU class that it could have; None if it is no defect."""
    entry = Entry(**_coding(observation))
    return defect_classes(entry, pipe).span() if entry.is_defect else None


def inspection_of(survey: Survey, run: Run, folder: Path | None = None) -> Inspection:
    """With every observation, whatever its review, between the rows that open and close a run."""
    near = _NEAR_NODE / METRES[survey.coverage.unit or "m"]
    entries = [_entry(found, survey) for found in survey.observations_in(run)]
    start = _node(entries, START_NODE, run.min_distance, near) or Entry(code=START_NODE)
    finish = _node(entries, FINISH_NODE, run.max_distance, near)
    entries = [_not_a_node(e) for e in entries if e is not start and e is not finish]
    entries += (_gap(stretch, run) for stretch in run.not_inspected)
    if run.min_distance is not None and run.min_distance > near:
        entries.append(
            _gap(Stretch(reason="not in the footage", end_distance=run.min_distance), run)
        )
    entries += (
        start.model_copy(update={"distance": 0.0, "end_distance": None, "time": run.start_time}),
        _closing(survey, run, finish, near),
    )
    frames = (
        Frame(picture.distance, picture.time, picture_file(key))
        for key, picture in survey.pictures.items()
        if picture.distance is not None and _is_within(picture.time, run)
    )
    return Inspection(
        run.pipe.with_known_direction(),
        sorted(entries, key=along_pipe),
        f"{folder or survey.source}" + (f", run {run.number}" if survey.runs[1:] else ""),
        survey.coverage.unit,
        video=file_name(survey.source),
        folder=folder,
        looked_for=frozenset(filter(None, (_code(label, survey) for label in survey.looked_for))),
        frames=tuple(frames),
    )


def for_export(inspection: Inspection, unreviewed: bool) -> Inspection:
    """Without the rejected and, unless `unreviewed`, with a remark in place of those that wait."""
    left_out = ("rejected",) if unreviewed else ("rejected", "unreviewed")
    *entries, closing = (entry for entry in inspection.entries if entry.review not in left_out)
    withheld = 0 if unreviewed else inspection.waiting
    if withheld:
        entries.insert(1, Entry(code=REMARK, distance=0.0, note=WAITING_REMARK.format(withheld)))
    defects = [entry for entry in entries if entry.is_defect]
    if (withheld or defects) and not any(entry.code for entry in defects):
        # Asset systems do not read remarks, and would class a finished run with no defect as sound.
        note = "the coding is not finished; the pipe is not known to be sound"
        closing = _abandoned(note, closing.distance, closing.time)
    return replace(inspection, entries=[*entries, closing])


def _code(label: str, survey: Survey) -> str | None:
    return codes_of(label, survey.models, survey.codes)["code"]


def _coding(observation: Observation) -> dict[str, Any]:
    coding = {name: getattr(observation, name) for name in Coding.model_fields}
    coding["char_1"] = observation.char_1 or implied_char_1(observation.label, observation.code)
    if (known := look_up(observation.label)) and known.pacp == observation.pacp:
        coding["pacp"] = None  # Only the label's family; the coding may say more.
    return coding | {"is_feature": observation.kind == "feature"}


def _entry(observation: Observation, survey: Survey) -> Entry:
    is_point = observation.end_distance is None
    detected = observation.detected
    return Entry(
        **_coding(observation),
        label=observation.label,
        time=time_of(observation, survey) if is_point else observation.start_time,
        end_time=None if is_point else observation.end_time,
        photo=observation.snapshot or (observation.frame and picture_file(observation.frame)),
        review=_REVIEWS[observation.review],
        detected_code=(detected.code or _code(detected.label, survey) or "") if detected else None,
    )


def _node(entries: list[Entry], code: str, end: float | None, near: float) -> Entry | None:
    """The manhole that a reviewer confirmed at that end of the run."""
    found = (
        entry
        for entry in reversed(entries)
        if entry.code == code
        and entry.review in ("accepted", "added")
        and abs((entry.distance or 0) - (end or 0)) <= near
    )
    return next(found, None)


def _not_a_node(entry: Entry) -> Entry:
    """A second row for a node would open or close the run in the wrong place."""
    if entry.code not in (START_NODE, FINISH_NODE):
        return entry
    note = "; ".join(filter(None, (entry.label, entry.note)))
    blank = dict.fromkeys(("char_1", "char_2", "pacp"))
    return entry.model_copy(update={"code": REMARK, "note": note, **blank})


def _gap(stretch: Stretch, run: Run) -> Entry:
    # Where the counter did not tell, the gap may reach the run's own ends.
    start = 0.0 if stretch.start_distance is None else stretch.start_distance
    end = run.max_distance if stretch.end_distance is None else stretch.end_distance
    ends = sorted((start, start if end is None else end))
    return Entry(
        code=NO_VISION,
        char_1="Z",
        note=f"not inspected: {stretch.reason}",
        distance=ends[0],
        end_distance=ends[1] if ends[1] > ends[0] else None,
        time=stretch.start_time,
        end_time=stretch.end_time,
    )


def _closing(survey: Survey, run: Run, finish: Entry | None, near: float) -> Entry:
    placed = (found.end_distance or found.distance for found in survey.observations_in(run))
    reach = max((d for d in (run.max_distance, *placed) if d is not None), default=None)
    if finish:
        return finish.model_copy(update={"distance": reach, "end_distance": None})
    unit, reason = survey.coverage.unit, None
    length = run.pipe.length and unit and run.pipe.length / METRES[unit]
    if not run.frames_inspected:
        reason = "nothing could be inspected"
    elif run.start_time is None:
        reason = "only stills were inspected"
    elif survey.coverage.fault and run is survey.runs[-1]:
        reason = "the footage could not be read to its end"
    elif length and reach is not None and reach < length - max(near, length / 10):
        reason = f"the footage ends before the pipe's {length:.1f} {unit}"
    if reason:
        return _abandoned(reason, reach, run.end_time)
    return Entry(code=FINISH_NODE, distance=reach, time=run.end_time)


def _abandoned(reason: str, distance: float | None, time: float | None) -> Entry:
    return Entry(code=ABANDONED, char_1="Z", note=reason, distance=distance, time=time)


def _is_within(time: float | None, run: Run) -> bool:
    return time is None or (run.start_time or 0) <= time <= (run.end_time or time)
