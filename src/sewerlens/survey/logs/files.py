"""Reads operators' logs, and finds the survey that each inspection in them belongs to."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from sewerlens.core.errors import ExchangeError, InputError
from sewerlens.core.files import IMAGE_SUFFIXES, find_files
from sewerlens.standards.comparing.pipes import SAME_SURVEY_DAYS
from sewerlens.standards.formats.choice import read_exchange
from sewerlens.standards.formats.pacp import find_tables
from sewerlens.standards.inspections import Inspection
from sewerlens.standards.pipes import PipeFacts
from sewerlens.survey.logs.stored import GivenInspection
from sewerlens.survey.scan.footage import FootageFiles, as_text

LOG_SUFFIXES = (".csv", ".ribx", ".tsv", ".txt", ".xml")

# A kind of name, and the name.
_Key = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class KnownSurvey:
    """Footage, and the pipes that it is known to show."""

    files: FootageFiles
    pipes: Sequence[PipeFacts]


@dataclass
class SharedLogs:
    """`errors` name what could not be read, and `notes` what found no survey."""

    by_survey: dict[Path, list[GivenInspection]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def share_logs(
    paths: Sequence[Path], encoding: str | None, surveys: Sequence[KnownSurvey]
) -> SharedLogs:
    """A log that could belong to either of two surveys is given to neither."""
    shared = SharedLogs()
    logged = [found for path in dict.fromkeys(paths) for found in _read_all(path, encoding, shared)]
    by_key: dict[_Key, list[KnownSurvey]] = defaultdict(list)
    for survey in surveys:
        for key in dict.fromkeys(_survey_keys(survey)):
            by_key[key].append(survey)
    claims: dict[KnownSurvey, list[tuple[Path, Inspection, bool]]] = defaultdict(list)
    idle: list[Inspection] = []
    for path, inspection in logged:
        is_alone = len(logged) == len(surveys) == 1
        found, is_by_name = _surveys_of(inspection, by_key, surveys if is_alone else ())
        if len(found) == 1:
            claims[found[0]].append((path, inspection, is_by_name))
        elif found:
            shared.notes.append(
                f"{inspection.place}: this could be the log of {found[0].files.path} or of "
                f"{found[1].files.path}, so it is not used; give each its pipe_id in a sheet"
            )
        else:
            idle.append(inspection)
    for survey, claimed in claims.items():
        # An inspection that names the footage outranks other surveys of the same pipe.
        chosen = [claim for claim in claimed if claim[2]] or claimed
        idle += (claim[1] for claim in claimed if claim[2] != chosen[0][2])
        given: list[GivenInspection] = []
        for path, inspection, _ in chosen:
            own = _given(path, inspection)
            if not any((own.pipe, own.entries) == (other.pipe, other.entries) for other in given):
                given.append(own)
        pipes = Counter(own.pipe.id for own in given)
        if not chosen[0][2] and max(pipes.values()) > 1:
            shared.notes.append(
                f"{survey.files.path}: the logs have several inspections of its pipe, so none is "
                "used; name the video in the log, or give the survey's date in a sheet"
            )
        else:
            shared.by_survey[survey.files.path] = given
    if idle:
        shared.notes.append(
            f"{len(idle)} logged inspection(s) match no input by video, photo or pipe, such as "
            f"'{idle[0].name}'"
        )
    if lacking := [s.files.path for s in surveys if s.files.path not in shared.by_survey]:
        shared.notes.append(
            f"the logs have nothing for {len(lacking)} survey(s), such as {lacking[0]}"
        )
    return shared


def plain_name(name: str | None) -> str:
    """A file's name without its folder or suffix, since footage gets moved and converted."""
    return _folded(PureWindowsPath(name or "").stem)


def _read_all(
    path: Path, encoding: str | None, shared: SharedLogs
) -> Iterator[tuple[Path, Inspection]]:
    """In a folder of logs, one that cannot be read does not stop the rest."""
    if not path.is_dir() or find_tables(path):
        yield from _read(path, encoding, shared)
        return
    if not (files := list(find_files(path, LOG_SUFFIXES))):
        raise ExchangeError(f"{path}: the folder holds no {', '.join(LOG_SUFFIXES)} file")
    for file in files:
        try:
            yield from _read(file, encoding, shared)
        except InputError as error:
            shared.errors.append(str(error))


def _read(
    path: Path, encoding: str | None, shared: SharedLogs
) -> Iterator[tuple[Path, Inspection]]:
    log = read_exchange(path, encoding)
    shared.notes += log.notes
    shared.errors += log.errors
    ours = 0
    for inspection in log.inspections:
        if inspection.withheld or any(entry.review for entry in inspection.entries):
            ours += 1
        elif inspection.entries:  # One without is a work order.
            yield path, _with_photos(inspection)
    if ours:
        shared.notes.append(
            f"{path}: {ours} inspection(s) hold a model's findings, so they are no operator's log"
        )


def _with_photos(inspection: Inspection) -> Inspection:
    """A table's column `file` may name stills."""
    if PureWindowsPath(inspection.video or "").suffix.lower() not in IMAGE_SUFFIXES:
        return inspection
    entries = [entry.model_copy(update={"photo": inspection.video}) for entry in inspection.entries]
    return replace(inspection, entries=entries, video=None)


def _survey_keys(survey: KnownSurvey) -> Iterator[_Key]:
    path, stills = survey.files.path, survey.files.stills
    yield from (("photo", plain_name(as_text(still.name))) for still in stills)
    yield "video", plain_name(as_text(path.name))
    yield "id", _folded(as_text(path.name if stills else path.stem))
    for pipe in survey.pipes:
        yield from _pipe_keys(pipe.id, (pipe.upstream_manhole, pipe.downstream_manhole))


def _pipe_keys(pipe_id: str | None, nodes: tuple[str | None, str | None]) -> Iterator[_Key]:
    if pipe_id:
        yield "id", _folded(pipe_id)
    if all(nodes):
        yield "nodes", *sorted(map(_folded, nodes))


def _surveys_of(
    inspection: Inspection, by_key: dict[_Key, list[KnownSurvey]], only: Sequence[KnownSurvey]
) -> tuple[list[KnownSurvey], bool]:
    """Those that it could belong to, and whether it names their files."""

    def with_keys(keys: Iterator[_Key] | list[_Key]) -> list[KnownSurvey]:
        return list(dict.fromkeys(survey for key in keys for survey in by_key.get(key, ())))

    pipe, names = inspection.pipe, [inspection.video, *(e.photo for e in inspection.entries)]
    kinds = ["video", *["photo"] * len(inspection.entries)]
    named = with_keys([(kind, plain_name(name)) for kind, name in zip(kinds, names, strict=True)])
    nodes = pipe.upstream_manhole, pipe.downstream_manhole
    of_pipe = with_keys(_pipe_keys(pipe.id, nodes if all(nodes) else inspection.nodes))
    # Cameras reuse file names.
    if named := [survey for survey in named if _may_show(survey, pipe)]:
        folders = {_folded(PureWindowsPath(name).parent.name) for name in names if name}
        in_folder = [survey for survey in named if _folder_of(survey.files) in folders]
        return [survey for survey in named if survey in of_pipe] or in_folder or named, True
    unnamed = [survey for survey in only if not inspection.video and _may_show(survey, pipe)]
    return [survey for survey in of_pipe or unnamed if not _is_other_visit(survey, pipe)], False


def _may_show(survey: KnownSurvey, pipe: PipeFacts) -> bool:
    ids = {_folded(known.id) for known in survey.pipes if known.id}
    return not (ids and pipe.id) or _folded(pipe.id) in ids


def _is_other_visit(survey: KnownSurvey, pipe: PipeFacts) -> bool:
    def differs(known: PipeFacts) -> bool:
        ways = {known.with_known_direction().direction, pipe.direction} - {None}
        days = abs((known.date - pipe.date).days) if known.date and pipe.date else 0
        return len(ways) > 1 or days > SAME_SURVEY_DAYS

    own = [known for known in survey.pipes if _folded(known.id) == _folded(pipe.id)] or survey.pipes
    return bool(own) and all(map(differs, own))


def _folder_of(files: FootageFiles) -> str:
    return _folded((files.path.absolute() if files.stills else files.path.absolute().parent).name)


def _given(path: Path, inspection: Inspection) -> GivenInspection:
    entries = (entry.model_copy(update={"extra": {}}) for entry in inspection.entries)
    return GivenInspection(
        file=as_text(path.absolute().name),
        pipe=inspection.pipe,
        unit=inspection.unit,
        entries=tuple(entries),
    )


def _folded(name: str | None) -> str:
    return unicodedata.normalize("NFC", name or "").casefold()
