"""Counts what `inspect` makes of rendered defects that no model knows. See docs/unusual.md.

python benchmarks/unusual.py [--surveys 10] [--metres 50] [--model BUNDLE]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from timing import CACHE, table

from sewerlens import Client, Settings, connect, inspect
from sewerlens.rendering.textures import UNKNOWN_SPRITES
from sewerlens.rendering.trial import Trial, make_trial
from sewerlens.survey.records import Observation

# The method was developed on the seeds below this.
_FIRST_SEED = 200
_WITHIN_METRES = 0.6
_FATES = ("unusual", "named as a defect or feature", "missed")


def observations_of(
    trial: Trial, client: Client, out: Path, settings: Settings
) -> list[Observation]:
    """Inspect it, with its true distances as the log. The video is kept for the next time."""
    video = CACHE / f"trial-{trial.seed}-{trial.route[-1][1]:g}m.mp4"
    if not video.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        trial.write(draft := video.with_suffix(".draft.mp4"))
        draft.rename(video)
    times, distances, _ = zip(*trial.route, strict=True)
    rows = (f"{at},{np.interp(at, times, distances):.2f}\n" for at in range(int(times[-1]) + 1))
    assert settings.distance_log
    settings.distance_log.write_text("time,distance\n" + "".join(rows))
    [result] = inspect(video, out / video.stem, client, settings)
    assert result.survey
    return list(result.survey.observations)


def tally(trial: Trial, observations: list[Observation]) -> Counter[tuple[str, str]]:
    """Each defect's label and fate, and ("false", kind) for each observation that is near none."""
    counts: Counter[tuple[str, str]] = Counter()
    near = {
        defect: [
            found
            for found in observations
            if found.distance is not None
            and abs(found.distance - defect.distance) <= _WITHIN_METRES
        ]
        for defect in trial.defects
    }
    for defect, own in near.items():
        is_unusual = any(found.kind == "unusual" for found in own)
        counts[defect.label, _FATES[0 if is_unusual else 1 if own else 2]] += 1
    placed = {found.id for own in near.values() for found in own}
    return counts + Counter(
        ("false", found.kind) for found in observations if found.id not in placed
    )


def main() -> None:
    """Once as a user runs it, and once at a threshold that no detection reaches."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--surveys", type=int, default=10)
    parser.add_argument("--metres", type=float, default=50)
    parser.add_argument("--model")
    options = parser.parse_args()
    totals = {min_score: Counter[tuple[str, str]]() for min_score in (None, 1.0)}
    with connect(model=options.model) as client, tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        for seed in range(_FIRST_SEED, _FIRST_SEED + options.surveys):
            trial = make_trial(seed, options.metres)
            for min_score, counts in totals.items():
                settings = Settings(min_score=min_score, unit="m", distance_log=out / "log.csv")
                counts.update(tally(trial, observations_of(trial, client, out, settings)))
    for min_score, counts in totals.items():
        print("With the detections set aside" if min_score else "At the model's threshold", "\n")
        rows = [(label, *(counts[label, fate] for fate in _FATES)) for label in UNKNOWN_SPRITES]
        sums = (sum(counts[label, fate] for label in UNKNOWN_SPRITES) for fate in _FATES)
        print(table(("kind", *_FATES), [*rows, ("all", *sums)]))
        for kind in ("unusual", "defect", "feature"):
            rate = 50 * counts["false", kind] / (options.surveys * options.metres)
            print(
                f"False observations of kind {kind}: {counts['false', kind]}, or {rate:.2f} in 50 m"
            )
        print()


if __name__ == "__main__":
    main()
