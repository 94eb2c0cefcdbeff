"""The surveys that a user's inputs stand for."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sewerlens.detection.inputs import STILL_SUFFIXES, find_sources
from sewerlens.survey.records import REPORT_FILES
from sewerlens.survey.report.folder import ANNOTATED_VIDEO
from sewerlens.survey.review.dataset import DEFAULT_DATASET
from sewerlens.survey.scan.footage import FootageFiles, as_text


def find_surveys(inputs: Iterable[Path]) -> list[tuple[FootageFiles, str]]:
    """Each video, and each folder's stills together, with a name for its report's folder."""
    videos: dict[Path, tuple[FootageFiles, str]] = {}
    stills: dict[Path, dict[Path, Path]] = defaultdict(dict)
    for found in find_sources(inputs):
        is_ours = {REPORT_FILES, DEFAULT_DATASET} & set(found.name.parts[:-1]) or (
            found.path.name == ANNOTATED_VIDEO and found.path.with_name(REPORT_FILES).is_dir()
        )
        if is_ours:
            continue
        if found.path.suffix.lower() in STILL_SUFFIXES:
            stills[found.path.parent][found.path] = found.name
        else:
            named = FootageFiles(found.path), _folder_name(found.name.parent / found.name.stem)
            videos.setdefault(found.path.resolve(), named)
    surveys = list(videos.values())
    for folder, names in stills.items():
        below = next(iter(names.values())).parent
        name = _folder_name(below if below.name else Path(folder.resolve().name))
        surveys.append((FootageFiles(folder, tuple(names)), name))
    return surveys


def _folder_name(name: Path) -> str:
    return as_text("-".join(name.parts)).strip(". ") or "survey"
