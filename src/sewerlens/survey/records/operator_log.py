"""What the camera's operator logged, tied to the footage. It is never among the observations."""

from typing import Literal

from sewerlens.core.manifest import Record
from sewerlens.core.tables import Unit
from sewerlens.standards.code_list import Kind
from sewerlens.standards.fields import Coding
from sewerlens.survey.records.observation import Key

Region = tuple[int, int, int, int]
Origin = Literal["log", "caption"]
PlacedBy = Literal["time", "distance", "photo"]


class LoggedEntry(Coding):
    """One thing that the operator recorded. A continuous one is a single entry with both ends.

    Attributes:
        origin: A file that was given, or a caption in the picture.
        label: The class that its code stands for; None if the code is not known.
        kind: An unknown code is a defect, so that it cannot pass for sound pipe.
        text: The operator's own words or code.
        unit: Of its distances, which are the report's unless that has none.
        time: Seconds into the video of the frame that shows it; None for a still, or if not found.
        end_time: Where a continuous entry ends; the run's end, if the operator never closed it.
        image: The still that shows it.
        frame: Its picture, which is at `picture_file(frame)`; None if it was not found.
        placed_by: How the frame was found. By `distance`, the thing lies a little way ahead.
    """

    run: int = 1
    origin: Origin
    label: str | None = None
    kind: Kind = "defect"
    text: str | None = None
    unit: Unit | None = None
    time: float | None = None
    end_time: float | None = None
    image: str | None = None
    frame: Key | None = None
    placed_by: PlacedBy | None = None


class Caption(Record):
    """Words that were laid over the picture, whether or not they are an entry.

    Attributes:
        start_time: Just before it appeared; for a still, its position in the folder.
        time: Of a frame that shows it.
        end_time: Just after it went.
        lines: As they were read.
        regions: Each line's x1, y1, x2, y2, in pixels as a player shows the video.
    """

    start_time: float
    time: float
    end_time: float
    lines: tuple[str, ...]
    regions: tuple[Region, ...]


class UnreadCaption(Record):
    """Words that were shown for a while and gave no entry, such as a title or an unknown term."""

    run: int
    time: float
    end_time: float
    text: str


class OperatorLog(Record):
    """The operator's entries for a survey, in order along each run.

    Attributes:
        runs: Those that the operator is known to have coded. In another, no entry means nothing.
        files: The names of the logs that the entries came from.
        captions: None if the picture was not searched for them.
        unread: Of the videos' runs that no file has coded.
        notes: On entries that could not be placed or read.
    """

    runs: tuple[int, ...] = ()
    files: tuple[str, ...] = ()
    entries: tuple[LoggedEntry, ...] = ()
    captions: tuple[Caption, ...] | None = None
    unread: tuple[UnreadCaption, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def frames(self) -> list[str]:
        """The pictures that its entries refer to."""
        return [entry.frame for entry in self.entries if entry.frame]

    def entries_in(self, run: int) -> list[LoggedEntry]:
        """Those of the run with that number."""
        return [entry for entry in self.entries if entry.run == run]

    def unread_in(self, run: int) -> list[UnreadCaption]:
        """Those of the run with that number."""
        return [caption for caption in self.unread if caption.run == run]

    def caption_regions(self, time: float) -> list[Region]:
        """Where captions lie in the frame at that time."""
        shown = (text for text in self.captions or () if text.start_time <= time <= text.end_time)
        return [region for text in shown for region in text.regions]
