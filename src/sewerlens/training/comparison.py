"""Sets a new model against the one that it began from, on frames that it did not train on."""

from dataclasses import dataclass
from statistics import fmean

from sewerlens.core.bundle import Bundle
from sewerlens.datasets.dataset import Dataset
from sewerlens.detection.connect import connect_all
from sewerlens.detection.evaluate import evaluate
from sewerlens.metrics.evaluation import Evaluation
from sewerlens.metrics.flagging import Flagged

# About what INT8 alone may cost.
_MAP_NOISE = 0.01


@dataclass(frozen=True)
class Comparison:
    """Both models' results on the frames of one `split`, each at its own threshold.

    Frames decide, and boxes only a tie: many of a city's boxes were drawn by the earlier model.
    """

    split: str
    before: Evaluation
    after: Evaluation

    @property
    def is_worse(self) -> bool:
        """Whether the earlier model is the one to serve."""
        return self._gain < 0

    @property
    def verdict(self) -> str:
        """A few sentences for a person."""
        before, after = _frames(self.before), _frames(self.after)
        word = "WORSE than" if self.is_worse else "better than" if self._gain else "as good as"
        sentences = [f"The new model is {word} the one that it began from."]
        if after.defective:
            sentences.append(
                f"It misses or misnames {_missed(after)} of {after.defective} defective frames, "
                f"against {_missed(before)} before."
            )
        if after.sound:
            sentences.append(
                f"It flags {after.sound_flagged} of {after.sound} sound frames, "
                f"against {before.sound_flagged} before."
            )
        else:
            sentences.append("No sound frame was held back, so its false alarms are unknown.")
        if self._map_gain < 0:
            sentences.append(f"Its boxes fit less well: mAP50 fell by {-self._map_gain:.3f}.")
        if self.is_worse:
            sentences.append("Keep serving the earlier model.")
        elif not after.sound:
            sentences.append("Try it on sound pipe before you serve it.")
        return " ".join(sentences)

    @property
    def _gain(self) -> float:
        fewer = _frames(self.before).error - _frames(self.after).error
        return round(fewer, 9) or self._map_gain

    @property
    def _map_gain(self) -> float:
        shared = [name for name in self.after.averaged if name in self.before.averaged]
        if not (shared and self.before.accuracy and self.after.accuracy):
            return 0
        before, after = self.before.accuracy.classes, self.after.accuracy.classes
        gain = fmean(after[name].ap50 - before[name].ap50 for name in shared)
        return gain if abs(gain) > _MAP_NOISE else 0


def compare_with_parent(parent: Bundle, bundle: Bundle, dataset: Dataset) -> Comparison:
    """Serve both bundles in an embedded Triton, and send each the held-back frames."""
    # `val` chose the new model's threshold, which flatters it a little.
    split = "test" if dataset.splits.get("test") else "val"
    with connect_all(None, [parent.folder, bundle.folder], []) as clients:
        before, after = (
            evaluate(client, dataset.split(split), dataset.classes) for client in clients
        )
    return Comparison(split, before, after)


def _frames(result: Evaluation) -> Flagged:
    return result.top_scores.at(result.threshold)


def _missed(frames: Flagged) -> int:
    return frames.defective - frames.defective_named
