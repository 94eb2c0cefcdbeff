"""Keeps evenly spread frames of a survey, in which an inspector can mark what was missed."""

from pathlib import Path

from sewerlens.survey.records import picture_file, picture_key
from sewerlens.survey.scan.frame_cache import ReportPicture
from sewerlens.survey.scan.frames import ScannedFrame

_MOST_FRAMES = 600


class Filmstrip:
    """The length is not known in advance, so each time it fills up, every other frame goes."""

    def __init__(self, report_folder: Path) -> None:
        self.samples: list[ScannedFrame] = []
        self._folder = report_folder
        (report_folder / picture_file("")).parent.mkdir(parents=True, exist_ok=True)
        self._offered = 0
        self._stride = 1

    def offer(self, sample: ScannedFrame, picture: ReportPicture) -> None:
        """Keep this frame if it is its turn."""
        if self._offered % self._stride == 0:
            self._path(sample).write_bytes(picture())
            self.samples.append(sample)
        self._offered += 1
        if len(self.samples) > _MOST_FRAMES:
            for dropped in self.samples[1::2]:
                self._path(dropped).unlink()
            self.samples, self._stride = self.samples[::2], 2 * self._stride

    def clear(self) -> None:
        """Drop every frame, for a scan that starts again."""
        for dropped in self.samples:
            self._path(dropped).unlink()
        self.samples, self._offered, self._stride = [], 0, 1

    def _path(self, sample: ScannedFrame) -> Path:
        return self._folder / picture_file(picture_key(sample.time))
