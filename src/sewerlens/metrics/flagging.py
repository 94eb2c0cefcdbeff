"""Frame by frame: how many defective and how many sound frames a threshold flags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sewerlens.metrics.outcome import Outcome

_CHOICES = np.arange(5, 81) / 100
_LEAST_DEFECTIVE, _MOST_SOUND, _MOST_STRAY = 0.85, 0.10, 0.30
# Flagging 10% of sound frames is taken to be as bad as missing 15% of defective ones.
_FALSE_ALARM_COST = (1 - _LEAST_DEFECTIVE) / _MOST_SOUND
_STRAY_COST = 0.25
# Stray boxes stand in for this many sound frames, so they decide only where those are few.
_STAND_IN_FRAMES = 20
_STRAY_IOU = 0.1
# About what INT8 or another JPEG encoder does to a score.
_SCORE_NOISE = 0.02
_NEARLY, _MOST_LEAN = 0.02, 0.105


@dataclass(frozen=True)
class Flagged:
    """Frames with a labelled defect and frames with none, and how many of each were flagged.

    A flagged frame is also named if its best defect box has one of its labels.
    """

    threshold: float
    defective: int
    defective_flagged: int
    sound: int
    sound_flagged: int
    defective_named: int

    @property
    def error(self) -> float:
        """The share of defective frames that are not named, plus that of sound frames flagged."""
        missed = (self.defective - self.defective_named) / max(self.defective, 1)
        return missed + self.sound_flagged / max(self.sound, 1)


class TopScores:
    """The best score in each `defective` and each `sound` frame.

    A frame whose boxes are all difficult or crowds is neither, nor is one that has no box and was
    not searched for every defect.
    """

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        defective = [outcome for outcome in outcomes if outcome.is_defective]
        self.defective = np.array([outcome.top_score for outcome in defective])
        self.named = np.array([outcome.top_score for outcome in defective if outcome.is_named])
        self.sound = np.array([outcome.top_score for outcome in outcomes if outcome.is_sound])

    def at(self, threshold: float) -> Flagged:
        """The counts at one threshold."""
        defective, sound, named = (
            int((scores >= np.float32(threshold)).sum())
            for scores in (self.defective, self.sound, self.named)
        )
        return Flagged(threshold, len(self.defective), defective, len(self.sound), sound, named)


def choose_threshold(outcomes: Sequence[Outcome]) -> float:
    """The threshold that best tells defective frames from sound ones.

    If any flags at least 85% of defective frames and at most 10% of sound ones without spraying
    stray boxes, it is the best of those. A stray box is one far from every labelled box, which
    shows what the model makes of sound wall even when no frame is wholly sound.
    """
    top = TopScores(outcomes)
    stray = np.array(
        [
            _top_stray_score(outcome.defects.judged)
            for outcome in outcomes
            if len(outcome.defects.truth)
        ]
    )
    trust = len(top.sound) / (len(top.sound) + _STAND_IN_FRAMES) if len(stray) else 1
    false_alarms = trust * _likely_share(top.sound) + (1 - trust) * _likely_share(stray)
    worth = _likely_share(top.defective) - _FALSE_ALARM_COST * false_alarms
    worth -= _STRAY_COST * _likely_share(stray)
    on_target = (
        (_share(top.defective) >= _LEAST_DEFECTIVE)
        & (_share(top.sound) <= _MOST_SOUND)
        & (_share(stray) <= _MOST_STRAY)
    )
    # A model that tells nothing apart does best by staying silent, which would pass as sound pipe.
    heard = _share(top.defective) >= _share(top.defective)[0] / 2
    worth[~(on_target if on_target.any() else heard)] = -np.inf
    # Scores fall on another camera's frames, so a lower threshold that is nearly as good is safer.
    nearly = (worth >= worth.max() - _NEARLY) & (_CHOICES[worth.argmax()] - _CHOICES < _MOST_LEAN)
    return float(_CHOICES[nearly.argmax()])


def _top_stray_score(outcome: Outcome) -> float:
    return float(outcome.found.scores[outcome.overlaps.max(axis=1) < _STRAY_IOU].max(initial=-1))


def _share(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of `scores`, at each of the choices."""
    return (scores[:, None] >= _CHOICES.astype(np.float32)).sum(axis=0) / max(len(scores), 1)


def _likely_share(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """`_share` under noise, which favours the middle of a gap over either edge."""
    chances = 1 / (1 + np.exp((_CHOICES - scores[:, None]) / _SCORE_NOISE))
    return chances.sum(axis=0) / max(len(scores), 1)
