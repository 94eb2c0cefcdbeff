"""The surveys that a user's inputs stand for."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from sewerlens.detection.inputs import STILL_SUFFIXES, Source, find_sources, passed_over_note
from sewerlens.survey.records.layout import ANNOTATED_VIDEO, REPORT_FILES, REVIEWED_DATASET
from sewerlens.survey.scan.footage import FootageFiles, as_text

_REPORT_SUFFIXES = (".html", ".json", ".csv")


def find_surveys(
    inputs: Iterable[Path],
    on_note: Callable[[str], object] = lambda note: None,
    is_excluded: Callable[[Path], bool] = lambda path: False,
) -> list[tuple[FootageFiles, str]]:
    """Each video, and each folder's stills together, with a name for its report's folder.

    `on_note` is told of each large file that is passed over.
    """

    def pass_over(source: Source) -> None:
        if not (_is_ours(source) or is_excluded(source.path)):
            on_note(as_text(passed_over_note(source)))

    videos: dict[str, tuple[FootageFiles, str]] = {}
    stills: dict[Path, dict[Path, Path]] = defaultdict(dict)
    for found in find_sources(inputs, pass_over):
        if _is_ours(found) or is_excluded(found.path):
            continue
        if found.path.suffix.lower() in STILL_SUFFIXES:
            stills[found.path.parent][found.path] = found.name
        else:
            named = FootageFiles(found.path), _folder_name(found.name.parent / found.name.stem)
            videos.setdefault(os.path.realpath(found.path), named)
    surveys = list(videos.values())
    for folder, names in stills.items():
        below = next(iter(names.values())).parent
        name = _folder_name(below if below.name else Path(folder.resolve().name))
        surveys.append((FootageFiles(folder, tuple(names)), name))
    return surveys


def _is_ours(source: Source) -> bool:
    """Whether it belongs to a report, which may lie among the footage."""
    if {REPORT_FILES, REVIEWED_DATASET} & set(source.name.parts[:-1]):
        return True
    could_be = source.path.name == ANNOTATED_VIDEO or source.path.suffix in _REPORT_SUFFIXES
    return could_be and source.path.with_name(REPORT_FILES).is_dir()


def _folder_name(name: Path) -> str:
    return as_text("-".join(name.parts)).strip(". ") or "survey"
