"""Inspects a live source's newest frame, again and again."""

import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from sewerlens.client.client import Client
from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import Pixels
from sewerlens.core.drawing import caption_of, draw_boxes
from sewerlens.core.errors import ModelReplacedError, UnavailableError
from sewerlens.survey.live.camera import LiveCamera
from sewerlens.survey.live.gaps import GapLog
from sewerlens.survey.live.run import LiveRun
from sewerlens.survey.records import CodeTable, Observation, kind_of_label, labels_of
from sewerlens.survey.scan.camera import Motion, find_centre
from sewerlens.survey.scan.detectors import Detectors
from sewerlens.survey.scan.frames import Detection, ScannedFrame
from sewerlens.survey.scan.missed import FROZEN
from sewerlens.survey.tracking.run import Observer
from sewerlens.video.live import CONNECTING, FILE_ENDED, LiveSource
from sewerlens.video.picture import thumbnail
from sewerlens.video.reader import TimedFrame
from sewerlens.video.visibility import why_unseen

INSPECTING = "inspecting"

_NO_ANSWER = "the server does not answer"
_POLL_SECONDS = 0.25
_SHOW_SECONDS = 0.08
_STALE_SECONDS = 2.0
_RECENT_OBSERVATIONS = 20
_LIVE_FIELDS = {
    *("other_boxes", "frame", "clip", "note", "detected"),
    *("number", "run", "decisions", "conflicts"),
}

_Answer = TypeVar("_Answer")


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
        self._served_now = partial(Detectors, clients, min_score)
        self.detectors = self._served_now()
        self._run = LiveRun(Observer(self.detectors.models, secrets.token_hex(), codes or {}))
        self._recent: deque[dict[str, Any]] = deque(maxlen=_RECENT_OBSERVATIONS)
        self._motion = Motion()
        self._camera = LiveCamera()
        self._shown: tuple[Pixels, list[Detection]] | None = None
        self._frames = 0
        self._answered_at = -_STALE_SECONDS
        self._trouble: str | None = None
        self.gaps = GapLog()
        self._started = time.monotonic()
        self._asker = ThreadPoolExecutor(1)
        self._next: TimedFrame | None = None
        self._pictures = 0
        self._ending: str | None = None

    @property
    def status(self) -> str:
        """`inspecting`, or why nothing is being inspected."""
        is_stale = time.monotonic() - self._answered_at > _STALE_SECONDS
        return (
            self._ending
            or self.source.fault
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
            "source": self.source.name,
            "looked_for": labels_of(self.detectors.models),
            "reference": self._run.reference,
            "ended": self._ending is not None,
            "finished": self._ending == FILE_ENDED,
            "pictures": self._pictures,
            "not_inspected": [gap.model_dump(exclude_none=True) for gap in self.gaps.recent],
            "seconds_not_inspected": self.gaps.seconds,
        }

    def end(self, why: str) -> None:
        """Say that nothing more will come. The first reason given stands."""
        self._ending = self._ending or why

    def picture(self) -> bytes | None:
        """The last frame with its boxes, as a JPEG. It is drawn only when somebody asks."""
        if self._shown is None:
            return None
        pixels, seen = self._shown
        boxes = [
            (box, label, caption_of(label, kind_of_label(label, self.detectors.models), score))
            for label, score, box, strong, *_ in seen
            if strong
        ]
        return encode_pixels(draw_boxes(pixels, boxes), 80)

    def steps(self) -> Iterator[list[dict[str, Any]]]:
        """After each frame or short wait, the observations that have just been confirmed."""
        self._started = time.monotonic()
        while (frame := self._newest()) or not self.source.ended:
            found = self._tell(self._inspect(frame) if frame else [])
            self._note_status(inspected=bool(frame) and not self._trouble)
            yield found
        yield self._tell(self._run.finish())
        ended_at = time.monotonic() - self._started
        if not self._trouble and self._freezing(wait=True):
            self.gaps.note(ended_at, FROZEN)
        self.end(self.source.fault or FILE_ENDED)

    def _tell(self, observations: list[Observation]) -> list[dict[str, Any]]:
        lines = [found.model_dump(mode="json", exclude=_LIVE_FIELDS) for found in observations]
        self._recent.extend(lines)
        return lines

    def _freezing(self, *, wait: bool = False) -> str | None:
        if not self._camera.is_frozen(wait=wait):
            return None
        self.gaps.take_back(self._camera.moved_at)
        return FROZEN

    def _newest(self) -> TimedFrame | None:
        waiting, self._next = self._next, None
        return self.source.newest(0 if waiting else _POLL_SECONDS) or waiting

    def _note_status(self, *, inspected: bool = False) -> None:
        now, status = time.monotonic() - self._started, self.status
        if inspected:
            self.gaps.note(now, None)
        elif status not in (INSPECTING, CONNECTING, FILE_ENDED):
            self.gaps.note(now, status)

    def _show(self, pixels: Pixels, seen: list[Detection]) -> None:
        self._shown = (pixels, seen)
        self._pictures += 1

    def _patiently(self, ask: Callable[[], _Answer]) -> _Answer:
        """The server's answer. While it is late, the crew still sees where the camera is."""
        asked_at, answer = time.monotonic(), self._asker.submit(ask)
        pause = _SHOW_SECONDS if self._trouble else 2 * _POLL_SECONDS
        while not wait([answer], pause).done:
            pause = _SHOW_SECONDS
            if frame := self.source.newest(0):
                self._next = frame
                self._show(frame.pixels, [])
            if time.monotonic() - asked_at > _STALE_SECONDS:
                self._trouble = _NO_ANSWER
                self._note_status()
        return answer.result()

    def _ask(self, scanned: ScannedFrame, jpeg: bytes) -> str | None:
        """Add the detections to the frame; or say why not."""
        try:
            self.detectors.inspect(scanned, jpeg)
        except ModelReplacedError:
            self.detectors = self._served_now()
            return "the server's model is being replaced"
        return None

    def _inspect(self, frame: TimedFrame) -> list[Observation]:
        small = thumbnail(frame.pixels)
        scanned = ScannedFrame(frame.time, (frame.pixels.shape[1], frame.pixels.shape[0]))
        trouble = why_unseen(small)
        if not trouble:
            self._camera.add(frame.time, frame.pixels)
            trouble, scanned.roll = self._freezing(), self._camera.roll
        if not trouble:
            try:
                jpeg = encode_pixels(frame.pixels, 90)
                trouble = self._patiently(lambda: self._ask(scanned, jpeg))
            except UnavailableError:
                trouble = _NO_ANSWER
        if not self._next:  # A late answer's picture is older than the one that is shown.
            self._show(frame.pixels, scanned.seen)
        self._trouble, self._answered_at = trouble, time.monotonic()
        self._frames += 1
        if self.detectors.models != self._run.observer.models:
            # Two models' features cannot be compared, so the reference starts again.
            ended = self._run
            self._run = LiveRun(replace(ended.observer, models=self.detectors.models))
            return ended.finish()
        if trouble:
            return []
        scanned.moved = self._motion.has_moved(small)
        scanned.centre = find_centre(small, scanned.size)
        return self._run.add(scanned, jpeg)
