"""How far a run has come, and the learning rate there."""

import math

from sewerlens.training.recipe import Recipe

_FINAL_RATE_SHARE = 0.02


def progress(recipe: Recipe, epochs_done: float, seconds: float) -> float:
    """From 0 to 1, by epochs or by the time budget, whichever is further along.

    The whole schedule therefore fits the budget, rather than being cut off at a high rate.
    """
    by_time = seconds / (60 * recipe.minutes) if recipe.minutes else 0.0
    return min(1.0, max(epochs_done / recipe.epochs, by_time))


def learning_rate(recipe: Recipe, done: float) -> float:
    """A linear warm-up, then half a cosine."""
    if done < recipe.warmup:
        return recipe.learning_rate * max(done / recipe.warmup, _FINAL_RATE_SHARE)
    cosine = (1 + math.cos(math.pi * (done - recipe.warmup) / max(1 - recipe.warmup, 1e-9))) / 2
    return recipe.learning_rate * (_FINAL_RATE_SHARE + (1 - _FINAL_RATE_SHARE) * cosine)
