"""From reports to a dataset."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sewerlens.core.catalogue import kind_of, meaning_of
from sewerlens.core.decoding import Size
from sewerlens.core.drafts import draft_folder
from sewerlens.core.errors import DatasetError, ReportError
from sewerlens.core.files import UniqueNames
from sewerlens.datasets.dataset import Dataset, Frame
from sewerlens.datasets.loading import OnProgress, unseen
from sewerlens.datasets.tags import tag_name
from sewerlens.datasets.write import Format, check_new, write_dataset
from sewerlens.survey.harvest.examples import Example
from sewerlens.survey.harvest.holdout import held_back, pipe_of
from sewerlens.survey.harvest.logged import with_logged_pictures
from sewerlens.survey.harvest.pictures import masked_jpegs, without_copies
from sewerlens.survey.harvest.selection import RunSelection
from sewerlens.survey.records import OperatorLog, Run, Survey, report_folders
from sewerlens.survey.records.layout import SCAN
from sewerlens.survey.report.folder import ReportFolder
from sewerlens.survey.scan.stored import Scan

_NOTHING = (
    "the reports have no reviewed picture and no operator's entry to learn from; apply reviews "
    "with `sewerlens review`, or inspect with --logs or --captions"
)
_LONGEST_NAME = 80


@dataclass
class Harvest:
    """What `harvest` wrote.

    Attributes:
        frames: How many there are of each (split, kind of frame).
        classes: How many frames show each (split, class).
        pipes: Those that gave frames, by split.
        left_out: How many pictures were dropped, by cause.
        faults: One line for each report that could not be read.
    """

    frames: Counter[tuple[str, str]] = field(default_factory=Counter)
    classes: Counter[tuple[str, str]] = field(default_factory=Counter)
    pipes: dict[str, set[str]] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)


class _Saved(NamedTuple):
    example: Example
    path: Path
    size: Size
    split: str
    pipe: str


def harvest(
    reports: Sequence[Path], out: Path, to: Format = "yolo", on_progress: OnProgress = unseen
) -> Harvest:
    """Write a dataset to the new folder `out`, from reports or folders of them.

    It needs no video and no server. A report that cannot be read does not stop the rest.
    """
    check_new(out)
    result = Harvest()
    folders, labels, held = _look_through(reports, result)
    saved: list[_Saved] = []
    names = UniqueNames()
    with draft_folder(out.parent, out) as scratch:
        for done, folder in enumerate(folders, 1):
            name = re.sub(r"[^\w-]+", "-", folder.resolve().name)[:_LONGEST_NAME]
            try:
                saved += list(_save(folder, scratch / names.claim(Path(name)), held, result))
            except (ReportError, DatasetError) as error:
                result.faults.append(str(error))
            on_progress(done, len(folders))
        if not saved:
            raise DatasetError("\n".join([*result.faults, _NOTHING]))
        write_dataset(_as_dataset(saved, labels, scratch, result), out, to)
    return result


def _look_through(
    reports: Sequence[Path], result: Harvest
) -> tuple[list[Path], list[str], set[str]]:
    """The reports to harvest, their models' classes, and the pipes to hold back."""
    by_footage: dict[str, tuple[int, Path]] = {}
    labels: dict[str, None] = {}
    pipes, defective = set(), set()
    for location in reports:
        if not (folders := report_folders(location)):
            raise ReportError(f"{location} holds no report")
        for folder in folders:
            try:
                survey = Survey.load(folder)
            except ReportError as error:
                result.faults.append(str(error))
                continue
            log = survey.operator_log or OperatorLog()
            work = (survey.decision_ids, survey.reviews, log.entries, log.runs)
            if not (said := sum(map(len, work))):
                continue
            # Of two reports on one video, the one with more of people's work in it.
            if said > by_footage.get(survey.source_digest, (0, folder))[0]:
                by_footage[survey.source_digest] = said, folder
            labels |= dict.fromkeys(survey.looked_for)
            pipes |= {pipe_of(survey, run) for run in survey.runs}
            defective |= {pipe_of(survey, run) for run in survey.runs if _has_defect(survey, run)}
    return [folder for _, folder in by_footage.values()], list(labels), held_back(pipes, defective)


def _has_defect(survey: Survey, run: Run) -> bool:
    entries = survey.operator_log.entries_in(run.number) if survey.operator_log else []
    ticked = {key for key, picture in survey.pictures.items() if picture.complete}
    return any(entry.kind == "defect" and entry.label and entry.frame for entry in entries) or any(
        found.is_confirmed or ticked.intersection(found.boxes)
        for found in survey.findings
        if found.run == run.number
    )


def _save(folder: Path, stem: Path, held: set[str], result: Harvest) -> Iterator[_Saved]:
    report, scan = ReportFolder(folder), Scan.load(folder / SCAN)
    frames = scan.frames if scan else []
    survey, reviews = with_logged_pictures(report.survey(), frames), list(report.reviews.values())
    entries = survey.operator_log.entries if survey.operator_log else ()
    result.left_out["an entry's frame was not found"] += sum(
        entry.kind == "defect" and not entry.frame for entry in entries
    )
    for run in survey.runs:
        pipe = pipe_of(survey, run)
        selection = RunSelection(survey, run, frames, is_held_back=pipe in held)
        examples = selection.examples(reviews)
        distinct = without_copies(examples, folder)
        result.left_out["near-copies"] += len(examples) - len(distinct)
        result.left_out["mostly hidden by text"] += len(distinct)
        name = f"{stem.name}-run{run.number}" if len(survey.runs) > 1 else stem.name
        for example, jpeg in masked_jpegs(distinct, survey, folder):
            result.left_out["mostly hidden by text"] -= 1
            (path := stem.with_name(f"{name}_{example.key}.jpg")).write_bytes(jpeg)
            split = "val" if pipe in held else "train"
            yield _Saved(example, path, survey.pictures[example.key].size, split, pipe)


def _as_dataset(saved: list[_Saved], labels: list[str], source: Path, result: Harvest) -> Dataset:
    classes: dict[str, str] = {}
    for label in (*labels, *(label for item in saved for label in item.example.labels)):
        classes.setdefault(meaning_of(label), label)
    names = tuple(classes.values())
    splits: dict[str, list[Frame]] = {}
    for item in sorted(saved, key=lambda item: (item.split, item.path)):
        frame = _as_frame(item, list(classes))
        splits.setdefault(item.split, []).append(frame)
        result.frames[item.split, frame.part] += 1
        shown = {names[at] for at in frame.class_ids} | {tag_name(tag, names) for tag in frame.tags}
        result.classes.update((item.split, name) for name in shown)
        result.pipes.setdefault(item.split, set()).add(item.pipe)
    return Dataset(source, names, splits)


def _as_frame(item: _Saved, meanings: list[str]) -> Frame:
    example = item.example

    def ids_of(labels: Sequence[str] | frozenset[str]) -> frozenset[int]:
        return frozenset(at for at, name in enumerate(meanings) if name in map(meaning_of, labels))

    # Logs often leave features out, and nobody rejects the lack of one.
    features = frozenset(at for at, name in enumerate(meanings) if kind_of(name) != "defect")
    doubts = ids_of(meanings if example.doubts is None else example.doubts) | features
    xyxy = np.array([box for _, box in example.boxes]).reshape(-1, 4) / (item.size * 2)
    return Frame(
        item.path,
        xyxy.clip(0, 1).astype(np.float32),
        np.array([meanings.index(meaning_of(label)) for label, _ in example.boxes], np.int32),
        part=example.basis,
        unknown=frozenset() if example.is_complete else doubts - ids_of(example.labels),
        tags=tuple(map(ids_of, example.tags)),
    )
