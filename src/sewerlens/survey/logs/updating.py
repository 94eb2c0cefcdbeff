"""Brings a report's log up to date. That never needs the models, and touches no decision."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from sewerlens.core.versioned import short_hash, write_versioned
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.logs.captions.reading import (
    READER_VERSION,
    SAMPLING_RATE,
    CaptionReader,
    read_captions,
)
from sewerlens.survey.logs.placing import PLACING_VERSION, place_log
from sewerlens.survey.logs.stored import GivenInspection, StoredLog
from sewerlens.survey.records import Survey
from sewerlens.survey.records.layout import OPERATOR_LOG
from sewerlens.survey.scan.footage import FootageFiles
from sewerlens.survey.scan.sampling import OnAnchor
from sewerlens.survey.scan.stored import Scan


class LogUpdate:
    """What this call does to one survey's log. What it does not give again stays as it is.

    Args:
        files: The footage.
        stored: The report's log so far.
        given: This survey's part of the call's logs, which replaces that of earlier calls.
        wants_captions: Whether they are to be read, if they have not been.
    """

    def __init__(
        self,
        files: FootageFiles,
        stored: StoredLog | None,
        given: Sequence[GivenInspection],
        wants_captions: bool,
    ) -> None:
        self._files, self._stored = files, stored
        self._given = tuple(given) or (stored.given if stored else ())
        self._captions = stored.log.captions if stored else None
        self._version = stored.reader_version if stored else None
        self._must_read = wants_captions and self._version != READER_VERSION

    def is_current(self, survey: Survey) -> bool:
        """Whether the stored log is what `write` would give for that survey."""
        if self._must_read:
            return False
        return self._stored.placed_for == self._name(survey) if self._stored else not self._given

    @contextmanager
    def watching(self, fps: float) -> Iterator[OnAnchor]:
        """For the frames of a scan, so that captions take no pass of their own."""
        if not self._must_read or (fps < SAMPLING_RATE and not self._files.stills):
            yield lambda frame: None
            return
        with closing(CaptionReader(stills=bool(self._files.stills))) as reader:
            yield reader.look
            self._captions, self._version = reader.finish(), READER_VERSION
            self._must_read = False

    def write(
        self,
        draft: Path,
        survey: Survey,
        scan: Scan,
        odometer: Odometer,
        on_progress: Callable[[float], None],
    ) -> list[str]:
        """Write the record into `draft`, if there is any. Gives the pictures that it refers to."""
        if self._must_read:
            self._captions, self._version = read_captions(self._files, on_progress), READER_VERSION
        if not self._given and self._captions is None:
            return []
        log, pipes = place_log(self._given, self._captions, survey, scan, odometer)
        stored = StoredLog(
            source_digest=survey.source_digest,
            given=self._given,
            reader_version=self._version,
            placed_for=self._name(survey),
            log=log,
            pipes=pipes,
        )
        write_versioned(stored, draft / OPERATOR_LOG)
        return log.frames

    def _name(self, survey: Survey) -> str:
        given = [log.model_dump_json() for log in self._given]
        ids = [run.pipe.id for run in survey.runs]
        return short_hash(repr((PLACING_VERSION, self._version, survey.report_id, ids, given)))
