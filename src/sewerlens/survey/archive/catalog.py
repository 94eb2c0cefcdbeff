"""What each report in a folder holds, without opening those that have not changed."""

import contextlib
import os
from collections import defaultdict
from pathlib import Path

from pydantic import ValidationError

from sewerlens import __version__
from sewerlens.core.errors import ReportError
from sewerlens.core.files import staged
from sewerlens.core.manifest import Record
from sewerlens.core.spreadsheet import csv_text
from sewerlens.survey.records import PipeFacts
from sewerlens.survey.records.layout import OBSERVATIONS, TRACKED
from sewerlens.survey.records.tracked import FootageSeen
from sewerlens.survey.report.folder import ReportFolder
from sewerlens.survey.report.owned import SCRATCH
from sewerlens.survey.report.pipes import PipeRow, failed_row, pipe_rows
from sewerlens.survey.report.spreadsheet import observation_rows

_CACHE = f"{SCRATCH}/catalog.json"
_BRIEF_CACHE = f"{SCRATCH}/catalog-brief.json"

_Stamp = tuple[int, ...]


class Entry(Record):
    """One report.

    Attributes:
        stamp: The sizes and times of the files that this was read from.
        identity: `Tracked.identity`, or nothing if that is damaged.
        ids: Whatever a saved review may know it by.
        rows: Its part of the index.
        table: Its part of the combined CSV.
    """

    stamp: _Stamp
    source: str
    identity: str = ""
    footage: FootageSeen | None = None
    ids: tuple[str, ...] = ()
    rows: tuple[PipeRow, ...] = ()
    table: str = ""


class _Cache(Record):
    version: str = __version__
    entries: dict[str, Entry]


class Catalog:
    """`entries` are by subfolder. Their cache is checked against the files, and may be deleted.

    A `brief` one tells only which footage has which report, and is far smaller. Its cache is
    saved along with a whole catalog's.
    """

    def __init__(self, root: Path, *, brief: bool = False) -> None:
        self._root = root
        self._is_brief = brief
        self.entries: dict[str, Entry] = {}
        self.by_identity: dict[str, str] = {}
        self._by_location: dict[str, set[str]] = defaultdict(set)
        self._is_saved = True
        self._cached: dict[str, Entry] = {}
        with contextlib.suppress(OSError, ValidationError):
            stored = (root / (_BRIEF_CACHE if brief else _CACHE)).read_bytes()
            cache = _Cache.model_validate_json(stored)
            self._cached = cache.entries if cache.version == __version__ else {}
        self.update()

    def update(self, *, only_new: bool = False) -> None:
        """Take in what has changed; or, many times faster, only the reports that were added."""
        listed = os.listdir(self._root) if self._root.is_dir() else []
        names = {name for name in listed if not name.startswith(".")}
        if not only_new:
            self._cached |= self.entries
            self.entries, self.by_identity = {}, {}
            self._by_location.clear()
        for name in sorted(names - self.entries.keys()):
            self.read(name)

    def read(self, name: str) -> None:
        """Take in that subfolder, if it holds a report."""
        stamp = _stamp(os.path.join(self._root, name))
        if not stamp:
            return
        entry = self._cached.pop(name, None)
        if entry is None or entry.stamp != stamp:
            entry = _entry(ReportFolder(self._root / name), stamp, self._is_brief)
            self._is_saved = self._is_brief
        if (before := self.entries.get(name)) and self.by_identity.get(before.identity) == name:
            del self.by_identity[before.identity]
        self.entries[name] = entry
        if entry.identity:
            self.by_identity.setdefault(entry.identity, name)
        if entry.footage:
            self._by_location[entry.footage.location].add(name)

    def at(self, location: str) -> dict[str, FootageSeen]:
        """By subfolder, the footage that was found at that path."""
        seen = {name: self.entries[name].footage for name in self._by_location.get(location, ())}
        return {name: footage for name, footage in sorted(seen.items()) if footage}

    def save(self) -> None:
        """Keep the cache for the next command."""
        if not self._is_saved:
            cache = _Cache(entries=self.entries)
            for name, lacking in ((_CACHE, set()), (_BRIEF_CACHE, {"rows", "table"})):
                text = cache.model_dump_json(exclude={"entries": {"__all__": lacking}})
                with staged(self._root / name) as draft:
                    draft.write_text(text, "utf-8")
            self._is_saved = True


def _stamp(folder: str) -> _Stamp:
    marks: list[int] = []
    for name in (OBSERVATIONS, TRACKED):
        with contextlib.suppress(OSError):
            stat = os.stat(os.path.join(folder, name))
            marks += (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
    return tuple(marks)


def _entry(report: ReportFolder, stamp: _Stamp, is_brief: bool) -> Entry:
    name = report.path.name
    known: dict[str, object] = {"stamp": stamp, "source": name}
    try:
        machine = report.machine.survey
        known |= {
            "source": machine.source,
            "identity": report.machine.identity,
            "footage": report.machine.footage,
            "ids": (machine.source_digest, machine.report_id, *machine.earlier_report_ids),
        }
        if not is_brief:
            survey = report.shown or report.survey()
            known |= {
                "rows": pipe_rows(survey, name),
                "table": csv_text(observation_rows(survey, name)),
            }
    except ReportError as error:
        known["rows"] = [failed_row(str(known["source"]), PipeFacts(), str(error))]
    return Entry.model_validate(known)
