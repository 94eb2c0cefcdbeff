"""A report's folder. `observations.json` is written last, and marks the report as finished."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import decode
from sewerlens.core.files import staged
from sewerlens.detection.drawing import draw_boxes
from sewerlens.survey.records import OBSERVATIONS, REPORT_FILES, Observation, Survey, picture_file
from sewerlens.survey.report.page import write_page
from sewerlens.survey.report.spreadsheet import write_observations

REPORT = "report.html"
OBSERVATIONS_CSV = "observations.csv"
DISTANCES = "distances.csv"
ANNOTATED_VIDEO = "annotated.mp4"
REVIEWS = "reviews"
EARLIER = "earlier"

_ALWAYS = (REPORT_FILES, REPORT, OBSERVATIONS_CSV, DISTANCES, OBSERVATIONS)
_DRAFT_PREFIX = ".partial-report-"


@contextmanager
def drafting(out: Path, source_digest: str) -> Iterator[Path]:
    """A hidden folder whose files replace the report in `out` if the block ends well."""
    for abandoned in out.glob(f"{_DRAFT_PREFIX}*"):
        shutil.rmtree(abandoned)
    draft = out / f"{_DRAFT_PREFIX}{secrets.token_hex(4)}"
    draft.mkdir(parents=True)
    try:
        yield draft
        if (out / OBSERVATIONS).exists():
            # Recorders reuse file names, so a report of other footage may be all that is left.
            earlier = Survey.load(out)
            is_redone = earlier.source_digest == source_digest
            _move(out, draft / "old" if is_redone else out / EARLIER / earlier.report_id)
        _move(draft, out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    """Neither folder looks like a finished report while it is not whole."""
    target.mkdir(parents=True, exist_ok=True)
    marker = (source / OBSERVATIONS).rename(source / f".{OBSERVATIONS}")
    shutil.rmtree(target / REPORT_FILES, ignore_errors=True)
    for name in (ANNOTATED_VIDEO, *_ALWAYS):
        if (source / name).exists():
            (source / name).replace(target / name)
    marker.replace(target / OBSERVATIONS)


def write_report(survey: Survey, folder: Path) -> Survey:
    """Write the snapshots, page and tables from the frames in `folder`; return what was stored."""
    observations = tuple(_with_snapshot(one, folder) for one in survey.observations)
    survey = survey.model_copy(update={"observations": observations})
    write_page(survey, folder, folder / REPORT)
    write_observations(folder / OBSERVATIONS_CSV, [(survey, "")])
    with staged(folder / OBSERVATIONS) as draft:
        draft.write_text(survey.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return survey


def is_whole(folder: Path) -> bool:
    """Whether none of a report's files has been removed."""
    return all((folder / name).exists() for name in _ALWAYS)


def has_review(folder: Path, survey: Survey) -> bool:
    """Whether a review has been applied to the report, or saved beside it."""
    return bool(survey.reviews) or any(folder.glob("*review*.json"))


def _with_snapshot(observation: Observation, folder: Path) -> Observation:
    if observation.frame is None:
        return observation
    name = f"{REPORT_FILES}/snapshots/{observation.id}.jpg"
    pixels = decode((folder / picture_file(observation.frame)).read_bytes()).pixels
    if observation.box:
        pixels = draw_boxes(pixels, [(observation.box, observation.label, observation.label)])
    with staged(folder / name) as draft:
        draft.write_bytes(encode_pixels(pixels, 88))
    return observation.model_copy(update={"snapshot": name})
