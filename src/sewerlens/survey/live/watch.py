"""Inspects a live source's newest frame, again and again."""

import secrets
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from sewerlens.client.client import Client
from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels
from sewerlens.core.errors import UnavailableError
from sewerlens.detection.drawing import draw_boxes
from sewerlens.survey.distance.odometer import Odometer
from sewerlens.survey.records import CodeTable, Observation
from sewerlens.survey.scan.camera import Motion, find_centre
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.tracking.observe import observe
from sewerlens.survey.tracking.tracker import Tracker
from sewerlens.video.live import LiveSource
from sewerlens.video.picture import is_blank, thumbnail
from sewerlens.video.reader import TimedFrame

INSPECTING = "inspecting"

_POLL_SECONDS = 0.25
_STALE_SECONDS = 2.0
_RECENT_OBSERVATIONS = 20
_LIVE_FIELDS = {"other_boxes", "frame", "clip", "note", "detected"}


class Watch:
    """The state of a live inspection. Other threads may read `state` and `picture` at any time."""

    def __init__(
        self,
        source: LiveSource,
        clients: Sequence[Client],
        min_score: float | None,
        codes: CodeTable | None = None,
    ) -> None:
        self.source = source
        self.detectors = Detectors(clients, min_score, codes)
        self._tracker = Tracker()
        self._salt = secrets.token_hex()
        self._recent: deque[dict[str, Any]] = deque(maxlen=_RECENT_OBSERVATIONS)
        self._motion = Motion()
        self._shown: tuple[Pixels, list[Detection]] | None = None
        self._frames = 0
        self._answered_at = -_STALE_SECONDS
        self._trouble: str | None = None

    @property
    def status(self) -> str:
        """`inspecting`, or why nothing is being inspected."""
        is_stale = time.monotonic() - self._answered_at > _STALE_SECONDS
        return (
            self.source.fault
            or self._trouble
            or ("waiting for a frame" if is_stale else INSPECTING)
        )

    def state(self) -> dict[str, Any]:
        """For the page, and for a controller that must know that silence means sound pipe."""
        status, recent = self.status, list(self._recent.copy())
        return {
            "inspecting": status == INSPECTING,
            "status": status,
            "frames": self._frames,
            "observations": recent,
        }

    def picture(self) -> bytes | None:
        """The last frame with its boxes, as a JPEG. It is drawn only when somebody asks."""
        if self._shown is None:
            return None
        pixels, seen = self._shown
        boxes = [(one.box, one.label, f"{one.label} {one.score:.2f}") for one in seen if one.strong]
        return encode_pixels(draw_boxes(pixels, boxes), 80)

    def steps(self) -> Iterator[list[dict[str, Any]]]:
        """After each frame or short wait, the observations that have just been confirmed."""
        while (frame := self.source.newest(_POLL_SECONDS)) or not self.source.ended:
            found = (
                [one.model_dump(mode="json", exclude=_LIVE_FIELDS) for one in self._inspect(frame)]
                if frame
                else []
            )
            self._recent.extend(found)
            yield found

    def _inspect(self, frame: TimedFrame) -> list[Observation]:
        small = thumbnail(frame.pixels)
        seen: list[Detection] = []
        trouble = "no picture" if is_blank(small) else None
        if not trouble:
            try:
                seen = self.detectors.detect(encode_pixels(frame.pixels, 90))
            except UnavailableError:
                trouble = "the server does not answer"
        self._shown, self._trouble, self._answered_at = (
            (frame.pixels, seen),
            trouble,
            time.monotonic(),
        )
        self._frames += 1
        if trouble:
            return []
        moved = self._motion.has_moved(small)
        size = (frame.pixels.shape[1], frame.pixels.shape[0])
        confirmed = self._tracker.add(
            ScannedFrame(frame.time, size, seen, find_centre(small, size), moved)
        )
        observations = [
            observe(track, Odometer(), self.detectors.models, self._salt, self.detectors.codes)
            for track in confirmed
        ]
        self._tracker.forget_the_past()
        return observations
