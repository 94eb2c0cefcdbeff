"""A report's folder: the records that it keeps, and the files that are made from them."""

import re
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from sewerlens.core.errors import ReportError
from sewerlens.core.files import UniqueNames
from sewerlens.core.versioned import read_versioned, stored_version, write_versioned
from sewerlens.survey.facts import KnownFacts
from sewerlens.survey.logs.stored import StoredLog
from sewerlens.survey.records import Observation, Survey
from sewerlens.survey.records.layout import (
    ANNOTATED_VIDEO,
    DISTANCES,
    EARLIER,
    OBSERVATIONS,
    OBSERVATIONS_CSV,
    OPERATOR_LOG,
    PIPE_FACTS,
    REPORT,
    REPORT_FILES,
    REVIEWS,
    TRACKED,
    clip_files,
    earlier_tracking,
    picture_file,
    snapshot_file,
)
from sewerlens.survey.records.survey import SURVEY_FORMAT_VERSION
from sewerlens.survey.records.tracked import Tracked
from sewerlens.survey.report.outputs import write_report
from sewerlens.survey.report.owned import LEDGER, OwnedFolder
from sewerlens.survey.review import format_1
from sewerlens.survey.review.decisions import REVIEW_FORMAT_VERSION, Review
from sewerlens.survey.review.merge import with_decisions, without_decisions

MADE_FROM_RECORDS = (REPORT, OBSERVATIONS_CSV, OBSERVATIONS)
ALWAYS_WRITTEN = (REPORT_FILES, PIPE_FACTS, DISTANCES, *MADE_FROM_RECORDS)

_KEPT_REVIEW = re.compile(r"([0-9a-f]{16})\.review\.json")
# Format 1 wrote the annotated video just before the distances.
_WRITTEN_TOGETHER_SECONDS = 2


class ReportFolder:
    """Reads each record once, when it is first needed. To change any, first hold the folder's lock.

    A record that is missing is taken from `observations.json`, which has them all put together.
    So a report of format 1, which has only that file, opens like any other.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.owned = OwnedFolder(path, (PIPE_FACTS,), self._unlisted_files)

    @cached_property
    def shown(self) -> Survey | None:
        """What `observations.json` holds."""
        return Survey.load(self.path) if (self.path / OBSERVATIONS).exists() else None

    @cached_property
    def tracked(self) -> Tracked | None:
        """What the machine found; None if the folder holds no report."""
        if (self.path / TRACKED).is_file():
            return read_versioned(Tracked, self.path / TRACKED, ReportError)
        if not self.shown:
            return None
        upgraded = {"format_version": SURVEY_FORMAT_VERSION}
        return Tracked(survey=without_decisions(self.shown).model_copy(update=upgraded))

    @property
    def machine(self) -> Tracked:
        """`tracked`, of a folder that must hold a report."""
        if self.tracked is None:
            raise ReportError(f"{self.path} holds no report")
        return self.tracked

    @cached_property
    def facts(self) -> KnownFacts:
        """What the user has told of the survey."""
        digest = self.machine.survey.source_digest
        if (self.path / PIPE_FACTS).exists():
            facts = read_versioned(KnownFacts, self.path / PIPE_FACTS, ReportError)
            if facts.source_digest == digest:
                return facts
        return KnownFacts.shown_in(self._own_shown or self.machine.survey)

    @cached_property
    def operator_log(self) -> StoredLog | None:
        """None unless logs were given or captions were read."""
        if not (self.path / OPERATOR_LOG).exists():
            return None
        stored = read_versioned(StoredLog, self.path / OPERATOR_LOG, ReportError)
        return stored if stored.source_digest == self.machine.survey.source_digest else None

    @cached_property
    def reviews(self) -> dict[str, Review]:
        """The applied reviews by name, in the order in which they were applied."""
        digest = self.machine.survey.source_digest
        kept = [
            (name, read_versioned(Review, path, ReportError))
            for name, path in self._review_files()
            if stored_version(path, ReportError) >= REVIEW_FORMAT_VERSION
        ]
        kept.sort(key=lambda entry: (entry[1].turn, entry[0]))
        reviews = {name: review for name, review in kept if review.source_digest == digest}
        known = {made.id for review in reviews.values() for made in review.every_decision()}
        shown = self._shown_decisions()
        if shown and any(made.id not in known for made in shown.every_decision()):
            return {shown.key: shown} | reviews
        return reviews

    @property
    def has_review(self) -> bool:
        """Whether a review has been applied to the report, or saved beside it."""
        return bool(self.reviews) or any(self.path.glob("*review*.json"))

    def has_applied(self, name: str) -> bool:
        """Whether the review with that key has been applied."""
        return name in self.reviews or bool(self._own_shown and name in self._own_shown.reviews)

    def machine_at(self, report_id: str) -> Survey:
        """What the machine had found when the report had that id, or else what it finds now."""
        path = self.path / earlier_tracking(report_id)
        if report_id == self.machine.survey.report_id or not path.exists():
            return self.machine.survey
        return read_versioned(Survey, path, ReportError)

    def survey(self) -> Survey:
        """All the records put together."""
        tracked = self.machine
        spare = {
            key: picture
            for key, picture in tracked.spare_pictures.items()
            if (self.path / picture_file(key)).exists()
        }
        survey = with_decisions(tracked.survey, spare, list(self.reviews.values()))
        names = (*(self._own_shown.reviews if self._own_shown else ()), *self.reviews)
        update = {
            "observations": tuple(map(self._with_files, survey.observations)),
            "reviews": tuple(dict.fromkeys(names)),
            "operator_log": None,
        }
        survey = self.facts.laid_over(survey.model_copy(update=update))
        return self.operator_log.laid_over(survey) if self.operator_log else survey

    def keep_review(self, name: str, review: Review) -> None:
        """Add a review. It is on the disk when this returns, whatever happens next."""
        turn = max((kept.turn for kept in self.reviews.values()), default=0) + 1
        self.reviews[name] = review.model_copy(update={"turn": turn, "folder": ""})
        self.keep_decisions()

    def keep_decisions(self) -> None:
        """Give a file to each review that has none, as those in a report of format 1 do not."""
        filed = {name for name, _ in self._review_files()}
        for name in self.reviews.keys() - filed:
            write_versioned(
                self.reviews[name], self.path / REVIEWS / f"{name}.review.json", durable=True
            )

    def refresh(self, index: str | None, facts: KnownFacts | None = None) -> tuple[Survey, bool]:
        """Bring the page and tables up to the records. Gives the survey, and whether it changed.

        `index` is the link to the index, if the report has one. New `facts` replace the known.
        """
        is_corrected, self.facts = facts not in (None, self.facts), facts or self.facts
        survey, is_finished = self.survey(), self.owned.ledger().finished
        made = [*MADE_FROM_RECORDS, PIPE_FACTS, *(found.snapshot for found in survey.observations)]
        is_whole = is_finished and all((self.path / name).exists() for name in made if name)
        if is_whole and not is_corrected and survey == self.shown:
            return survey, False
        pictures = [*survey.pictures, *(survey.operator_log.frames if survey.operator_log else ())]
        if lost := [key for key in pictures if not (self.path / picture_file(key)).exists()]:
            raise ReportError(
                f"{self.path} has lost {picture_file(lost[0])}; inspect its footage again, "
                "which keeps every decision"
            )
        self.keep_decisions()
        before = self._own_shown.observations if self._own_shown else ()
        with self.owned.replacing(last=OBSERVATIONS) as draft:
            write_versioned(self.facts, draft / PIPE_FACTS)
            if not (self.path / TRACKED).exists():
                write_versioned(self.machine, draft / TRACKED)
            write_report(survey, self.path, draft, index, drawn=before if is_finished else ())
        current = {found.id for found in survey.observations}
        for found in before:
            if found.id not in current:
                (self.path / snapshot_file(found.id)).unlink(missing_ok=True)
        self.shown = survey
        return survey, True

    def set_aside(self) -> Path:
        """Move the report into `earlier/`. After a kill, doing it again moves the rest."""
        above = self.path / EARLIER
        taken = (path.parent for path in above.glob(f"*/{OBSERVATIONS}"))
        aside = UniqueNames(taken).claim(above / self.machine.survey.report_id)
        aside.mkdir(parents=True, exist_ok=True)
        ours = self.owned.ledger().files
        if (self.path / LEDGER).exists():
            shutil.copyfile(self.path / LEDGER, aside / LEDGER)
        for name in sorted(ours, key=lambda name: name == OBSERVATIONS):
            if (self.path / name).exists():
                (self.path / name).replace(aside / name)
        (self.path / LEDGER).unlink(missing_ok=True)
        return aside

    @property
    def _own_shown(self) -> Survey | None:
        is_own = self.shown and self.shown.source_digest == self.machine.survey.source_digest
        return self.shown if is_own else None

    def _review_files(self) -> Iterator[tuple[str, Path]]:
        # Footage that was set aside may come back, and have been reviewed in between.
        for pattern in (f"{REVIEWS}/*.json", f"{EARLIER}/*/{REVIEWS}/*.json"):
            for path in self.path.glob(pattern):
                if named := _KEPT_REVIEW.fullmatch(path.name):
                    yield named[1], path

    def _shown_decisions(self) -> Review | None:
        if not (shown := self._own_shown):
            return None
        if shown.format_version == 1:
            machine = without_decisions(shown)
            return format_1.converted(format_1.applied_in(shown), machine, machine)
        return Review(
            source_digest=shown.source_digest,
            report_id=shown.report_id,
            observations=shown.observations,
            pictures=shown.pictures,
        )

    def _with_files(self, observation: Observation) -> Observation:
        """Paths are never taken from a review, which comes from outside."""
        clips = clip_files(observation.id, observation.frame) if observation.frame else ()
        update = {
            "clip": next((name for name in clips if (self.path / name).exists()), None),
            "snapshot": snapshot_file(observation.id) if observation.frame else None,
        }
        return observation.model_copy(update=update)

    def _unlisted_files(self) -> list[str]:
        try:
            if self.tracked is None:
                return []
        except ReportError:
            return []
        video, distances = self.path / ANNOTATED_VIDEO, self.path / DISTANCES
        has_video = (
            video.exists()
            and distances.exists()
            and abs(video.stat().st_mtime - distances.stat().st_mtime) < _WRITTEN_TOGETHER_SECONDS
        )
        return [*ALWAYS_WRITTEN, *([ANNOTATED_VIDEO] if has_video else [])]
