"""What a call would do with each survey. Nothing is written, and no server is started."""

from collections.abc import Iterator
from typing import NamedTuple

from sewerlens.core.errors import InputError
from sewerlens.survey.archive.batch import Batch
from sewerlens.survey.archive.catalog import Catalog
from sewerlens.survey.archive.updating import Job, Status, Updater
from sewerlens.survey.records.tracked import FootageSeen
from sewerlens.survey.scan.identity import identify, location_of
from sewerlens.survey.scan.models import Models
from sewerlens.video.reader import VideoReader


class Forecast(NamedTuple):
    """The `status` that a survey would get, and its video's length if the file states one.

    `remark` tells why it would fail, or what it is a copy of.
    """

    job: Job
    status: Status
    seconds: float = 0
    remark: str = ""


def forecast(batch: Batch, models: Models) -> Iterator[Forecast]:
    """A video is read whole only if it has the size of another, and so may be the same."""
    call = batch.call
    models.describe()
    updater = Updater(call.destination(), models, call.settings, call.codes)
    entries = Catalog(call.out, brief=True).entries.values() if call.is_many else ()
    reported_sizes = {entry.footage.size for entry in entries if entry.footage}
    for group in batch.groups():
        originals: dict[str, Job] = {}
        for job in group:
            size = batch.sizes[job.files.path]
            footage = FootageSeen(hash="0", location=location_of(job.files), size=size, stamp="")
            try:
                job.check_files()
                if len(group) > 1 or size in reported_sizes or not call.is_many:
                    footage = identify(job.files, updater.destination.known_at)
                if (original := originals.setdefault(footage.hash, job)) is job:
                    yield _forecast(job, footage, updater)
                else:
                    yield Forecast(
                        job, "unchanged", 0, f"the same footage as {original.files.source}"
                    )
            except InputError as error:
                yield Forecast(job, "failed", 0, str(error))


def _forecast(job: Job, footage: FootageSeen, updater: Updater) -> Forecast:
    inspection = updater.inspection(job, footage, lambda share: None)
    if (report := inspection.report) and (inspection.is_current() or inspection.stored_scan()):
        is_in_place = inspection.located(report.machine).survey == report.machine.survey
        is_done = inspection.is_current() and inspection.facts == report.facts and is_in_place
        seconds = report.machine.survey.coverage.duration or 0
        return Forecast(job, "unchanged" if is_done else "rebuilt", seconds)
    if job.files.stills:
        return Forecast(job, "inspected")
    with VideoReader(job.files.path) as reader:
        return Forecast(job, "inspected", reader.duration or 0)
