"""How a survey is to be inspected."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sewerlens.core.contract import check_min_score
from sewerlens.core.errors import UsageError
from sewerlens.survey.records import PipeFacts, Unit

_MAX_RATE = 60


@dataclass(frozen=True)
class Settings:
    """Everything that shapes a report, apart from the footage and the models.

    Attributes:
        fps: Frames to take from each second of video.
        min_score: The threshold; by default each model's own.
        unit: Of a counter or log that states none. One that states the other unit is converted.
        counter_region: x1, y1, x2, y2 around the counter, in pixels as a player shows the video.
        distance_log: A CSV of time and distance, to use in place of the counter.
        annotated_video: Whether to write the whole survey with boxes too.
        pipe: Which pipe this is; only the fields that are given replace what is known.
        codes: A CSV of labels and the user's own codes for them.
        encoding: The code page of tables that are not Unicode; by default Windows-1252.
        logs: Exchange files or CSVs with the operator's entries, for any of the surveys.
        captions: Whether to read the operator's entries from the picture.
    """

    fps: float = 2.0
    min_score: float | None = None
    unit: Unit | None = None
    counter_region: tuple[int, int, int, int] | None = None
    distance_log: Path | None = None
    annotated_video: bool = False
    pipe: PipeFacts = field(default_factory=PipeFacts)
    codes: Path | None = None
    encoding: str | None = None
    logs: Sequence[Path] = ()
    captions: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.fps <= _MAX_RATE:
            raise UsageError(f"fps must be above 0 and at most {_MAX_RATE}")
        if self.min_score is not None:
            check_min_score(self.min_score)
        if self.unit not in (None, "m", "ft"):
            raise UsageError("the unit must be m or ft")
        if region := self.counter_region:
            x1, y1, x2, y2 = region
            if not (0 <= x1 < x2 and 0 <= y1 < y2):
                raise UsageError(
                    "the counter's region must be x1,y1,x2,y2: top left, then bottom right"
                )
