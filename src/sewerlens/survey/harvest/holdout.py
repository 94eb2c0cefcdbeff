"""Which pipes are held back from training."""

import hashlib
from collections.abc import Collection

from sewerlens.survey.records import Run, Survey

_HELD_BACK_SHARE = 0.2
# Among a few pipes, chance alone might hold back none, or most.
_LEAST_SHARE, _MOST_SHARE = 0.15, 0.5


def pipe_of(survey: Survey, run: Run) -> str:
    """Equal for all surveys of one pipe, in either direction."""
    manholes = [name for name in (run.pipe.upstream_manhole, run.pipe.downstream_manhole) if name]
    between = " ".join(sorted(manholes)) if len(manholes) == 2 else None
    return (run.pipe.id or between or f"{survey.source_digest} {run.number}").strip().casefold()


def held_back(pipes: Collection[str], defective: Collection[str]) -> set[str]:
    """About a fifth of the `pipes`, and of the `defective` ones among them.

    A pipe's name decides, so that a later and larger harvest holds back the same ones.
    """
    ranked = sorted(defective, key=_lot)
    drawn = sum(_lot(pipe) < _HELD_BACK_SHARE for pipe in ranked)
    least = max(1, round(_LEAST_SHARE * len(ranked)))
    count = min(max(drawn, least), int(_MOST_SHARE * len(ranked)))
    others = (pipe for pipe in pipes if pipe not in defective and _lot(pipe) < _HELD_BACK_SHARE)
    return {*ranked[:count], *(others if count else ())}


def _lot(pipe: str) -> float:
    return int.from_bytes(hashlib.sha256(pipe.encode()).digest()[:4]) / 2**32
