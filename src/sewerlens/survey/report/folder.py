"""A report's folder. `observations.json` is written last, and marks the report as finished."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import decode
from sewerlens.core.drafts import draft_folder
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
_MOVED = (ANNOTATED_VIDEO, *_ALWAYS)
_HANDOVER = ".sewerlens-handover"


@contextmanager
def drafting(out: Path) -> Iterator[Path]:
    """A hidden folder whose files replace the report in `out` if the block ends well."""
    with draft_folder(out, out) as folder:
        (draft := folder / _HANDOVER / "waiting").mkdir(parents=True)
        yield draft
        draft.parent.rename(out / _HANDOVER)
    try:
        _hand_over(out)
    except KeyboardInterrupt:
        _hand_over(out)
        raise


def finish_interrupted(out: Path) -> None:
    """Complete any handover, in `out` or a folder in it, that a kill cut off."""
    for handover in [*out.glob(_HANDOVER), *out.glob(f"*/{_HANDOVER}")]:
        _hand_over(handover.parent)


def _hand_over(out: Path) -> None:
    """Swap the reports by steps that can be repeated. No mixture of them looks finished."""
    old, waiting, arriving = (out / _HANDOVER / name for name in ("old", "waiting", "arriving"))
    if waiting.exists():
        if (out / OBSERVATIONS).exists() or old.exists():
            old.mkdir(exist_ok=True)
            _move(reversed(_MOVED), out, old)
        waiting.rename(arriving)
    _move(_MOVED, arriving, out)
    if (old / OBSERVATIONS).exists():
        # Recorders reuse file names, so a report of other footage may be all that is left.
        earlier = Survey.load(old)
        if earlier.source_digest != Survey.load(out).source_digest:
            (aside := out / EARLIER / earlier.report_id).mkdir(parents=True, exist_ok=True)
            _move(_MOVED, old, aside)
    shutil.rmtree(out / _HANDOVER, ignore_errors=True)


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).exists():
            shutil.rmtree(target / name, ignore_errors=True)
            (source / name).replace(target / name)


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
