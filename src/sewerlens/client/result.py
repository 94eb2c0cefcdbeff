"""What became of one image among many."""

from dataclasses import dataclass

from sewerlens.core.detections import Detections
from sewerlens.core.errors import ImageError
from sewerlens.core.images import ImageSource


@dataclass(frozen=True)
class Result:
    """The outcome for one of `detect_many`'s images, which is kept as `source`."""

    source: ImageSource
    outcome: Detections | ImageError

    @property
    def error(self) -> ImageError | None:
        """Why the image was not inspected, if it was not."""
        return self.outcome if isinstance(self.outcome, ImageError) else None

    @property
    def detections(self) -> Detections:
        """What was found. Raises the error if there is one, so it cannot pass as sound pipe."""
        if isinstance(self.outcome, ImageError):
            raise self.outcome
        return self.outcome
