"""How far the camera has rolled, from the picture's turning and from the water on the invert."""

import cv2
import numpy as np

from sewerlens.survey.scan.travel import DEGREES_PER_ROW, PipeView, Step

# Less is a crawler's ordinary rocking, and within the accuracy of a clock position.
_UPRIGHT_DEGREES = 20
_LINE_DEGREES, _SIDE_DEGREES = 26, 41
_MIN_DARKENING = 0.12
_MOST_RIVAL_SHARE = 0.4
# A defect or a shadow can look like the water line, but not for this long.
_LASTING_RADII = 2.0
_DOUBT_RADII = 20.0
# Gravity rights a crawler, so small errors of measurement must not add up.
_RIGHTING_RADII = 30.0


class RollMeter:
    """Takes the camera to start upright. A roll is given only where both signs of it agree."""

    def __init__(self) -> None:
        self._turned = 0.0
        self._confirmed = 0.0
        self._line: float | None = None
        self._line_radii = 0.0
        self._doubt_radii = 0.0

    @property
    def roll(self) -> float | None:
        """Degrees that the pipe appears turned clockwise; None if by an unknown amount."""
        if self._doubt_radii > 0:
            return None
        if _are_close(self._turned, 0):
            return 0.0
        return round(self._turned) if _are_close(self._turned, self._confirmed) else None

    def add(self, view: PipeView, step: Step | None) -> None:
        """Take the next picture that differs from the last, and the step to it."""
        radii = abs(step.advance) if step else 0.0
        self._doubt_radii -= radii
        self._turned = _wrapped(self._turned + (step.turn if step else 0))
        if _are_close(self._turned, 0):
            self._turned *= 1 - radii / _RIGHTING_RADII
        line = water_line(view)
        if line is None:
            self._line_radii = max(0.0, self._line_radii - radii)
            return
        is_same = self._line is not None and _are_close(line, self._line)
        self._line, self._line_radii = line, self._line_radii + radii if is_same else 0.0
        lasts = self._line_radii >= _LASTING_RADII
        if _are_close(line, self._turned) or (lasts and _are_close(line, 0)):
            if lasts or not _are_close(self._turned, 0):
                self._turned = self._confirmed = line
                self._doubt_radii = 0.0
        elif lasts:  # The camera rolled unseen, or this is a stain.
            self._doubt_radii = _DOUBT_RADII


def water_line(view: PipeView) -> float | None:
    """Degrees clockwise from the picture's bottom to the wall's one dark streak, if it has one."""
    if view.centre is None:
        return None
    rows = len(view.wall)
    near = np.log(view.wall[:, : view.wall.shape[1] // 2] + 10)
    width, side = (round(degrees / DEGREES_PER_ROW) for degrees in (_LINE_DEGREES, _SIDE_DEGREES))
    around = cv2.blur(np.vstack([near] * 3), (1, width))
    left, middle, right = (around[rows + shift :][:rows] for shift in (-side, 0, side))
    # By how much three quarters of its length are darker than both sides.
    darkening = np.sort(np.minimum(left, right) - middle, axis=1)[:, near.shape[1] // 4]
    row = int(darkening.argmax())
    rival = np.roll(darkening, -row)[side + 2 : -side - 1].max()
    if darkening[row] < _MIN_DARKENING or rival > _MOST_RIVAL_SHARE * darkening[row]:
        return None
    return row * DEGREES_PER_ROW - 180


def _wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


def _are_close(first: float, second: float) -> bool:
    return abs(_wrapped(first - second)) < _UPRIGHT_DEGREES
