"""`report.html`: the client's report and the inspector's review screen, in one file."""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sewerlens.client.payload import encode_pixels
from sewerlens.core.canvas import Canvas
from sewerlens.core.pipeline import in_order
from sewerlens.standards.codes import CODES
from sewerlens.standards.grading.grade import range_text
from sewerlens.survey.exchange.reports import grade_run, observation_class
from sewerlens.survey.records import Editable, Observation, Run, Survey, picture_file
from sewerlens.survey.report import wording
from sewerlens.survey.report.diagram import SLACK, Diagram, diagram_of
from sewerlens.survey.report.extent import (
    inspected_length,
    pipe_length,
    shortfalls,
    unreached_length,
)
from sewerlens.survey.report.labels import label_choices
from sewerlens.survey.report.operator_log import log_rows
from sewerlens.survey.report.rendering import render_to

# The longest side in pixels, and the JPEG quality.
_FULL = (1280, 78)
# Standard definition decodes to this width at half scale, which takes half the time.
_FILMSTRIP = (360, 60)
_LOGGED = (640, 70)
_QUICK_LABELS = 10
_FOR_SCRIPTS = {
    *("source_digest", "report_id", "earlier_report_ids", "decision_ids"),
    *("observations", "pictures"),
}


@dataclass(frozen=True)
class _Entry:
    """An observation, with its words and its place on the diagram."""

    observation: Observation
    texts: dict[str, object]
    span: tuple[float, float] | None


def write_page(survey: Survey, folder: Path, path: Path, index: str | None = None) -> None:
    """Write the page from the frames and clips below `folder`. It links back to `index`."""
    choices, diagrams = label_choices(survey), [diagram_of(survey, run) for run in survey.runs]
    runs = list(zip(survey.runs, diagrams, strict=True))
    title = ", ".join(dict.fromkeys(run.pipe.id for run in survey.runs if run.pipe.id))
    title = title or wording.file_name(survey.source)
    fields = {name: field.title for name, field in Editable.model_fields.items()}
    grades = _grades(survey)
    featured = {observation.frame for observation in survey.observations}
    # A still has no clip, and no neighbour that shows the same place.
    filmstrip = _FILMSTRIP if survey.frames_per_second else (640, 60)
    others = [key for key in survey.pictures if key not in featured]
    data = survey.model_dump(mode="json", include=_FOR_SCRIPTS) | {
        "title": title,
        "source": wording.file_name(survey.source),
        "unit": survey.coverage.unit,
        "runs": [_run_for_scripts(survey, run, diagram) for run, diagram in runs],
        "slack": SLACK,
        "fields": fields,
        "labels": [asdict(choice) for choice in choices],
        "codes": {name: asdict(code) for name, code in CODES.items()},
        "grades": grades,
    }
    render_to(
        path,
        "report.html",
        survey=survey,
        title=title,
        index=index,
        runs=[_run_for_clients(survey, run, diagram, grades) for run, diagram in runs],
        fields=fields,
        quick_labels=choices[:_QUICK_LABELS],
        full_pictures=partial(_picture_urls, survey, folder, _FULL),
        logged_pictures=partial(_picture_urls, survey, folder, _LOGGED),
        other_pictures=zip(others, _picture_urls(survey, folder, filmstrip, others), strict=True),
        clips=(
            (observation.id, base64.b64encode((folder / observation.clip).read_bytes()).decode())
            for observation in survey.observations
            if observation.clip
        ),
        data=data,
    )


def _grades(survey: Survey) -> dict[str, str]:
    """Each defect's ISYBAU class."""
    return {
        found.id: range_text(*classes)
        for run in survey.runs
        for found in survey.observations_in(run)
        if found.kind == "defect" and (classes := observation_class(found, run.pipe))
    }


def _run_for_clients(
    survey: Survey, run: Run, diagram: Diagram | None, grades: dict[str, str]
) -> dict[str, Any]:
    entries = [
        _Entry(
            found,
            wording.texts_of(found, survey) | {"grade": grades.get(found.id, "")},
            diagram.span(found, survey) if diagram else None,
        )
        for found in survey.observations_in(run)
    ]
    entries.sort(key=lambda entry: entry.span[0] if entry.span else 2)
    standing = [entry.observation for entry in entries if entry.observation.review != "rejected"]
    return {
        "run": run,
        "title": wording.run_title(survey, run),
        "diagram": diagram,
        "entries": entries,
        "logged": log_rows(survey, run, diagram),
        "headline": wording.headline(standing, _nothing_text(survey, run)),
        "grade": grade_run(survey, run),
        "counts": Counter(observation.label for observation in standing),
        "is_partial": bool(shortfalls(survey, run)) or not run.frames_inspected,
        "pipe_length": pipe_length(survey, run),
        "inspected_length": inspected_length(survey, run),
        "unreached_length": unreached_length(survey, run),
    }


def _run_for_scripts(survey: Survey, run: Run, diagram: Diagram | None) -> dict[str, Any]:
    return {
        "number": run.number,
        "start_time": run.start_time,
        "title": wording.run_title(survey, run),
        "nothing": _nothing_text(survey, run),
        "diagram": diagram and asdict(diagram),
    }


def _nothing_text(survey: Survey, run: Run) -> str:
    """What may be said of a run that has no defect."""
    if not run.frames_inspected:
        return "Nothing was inspected, so this report says nothing about the pipe"
    return f"No defect found{' in the part that was inspected' if shortfalls(survey, run) else ''}"


def _picture_urls(
    survey: Survey, folder: Path, form: tuple[int, int], keys: Iterable[str | None]
) -> Iterator[str | None]:
    """Each picture as a data URL, made a few at a time."""

    def url(key: str | None) -> str | None:
        if key is None:
            return None
        side = min(form[0], max(survey.pictures[key].size)) if key in survey.pictures else form[0]
        pixels = Canvas(side, side).decode((folder / picture_file(key)).read_bytes()).pixels
        return f"data:image/jpeg;base64,{base64.b64encode(encode_pixels(pixels, form[1])).decode()}"

    return in_order(url, keys)
