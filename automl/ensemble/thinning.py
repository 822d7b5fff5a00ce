"""Decides how many of each member's fold models the ensemble keeps.

Averaging k models of a member of weight w leaves a variance of w * w / k, so a light member gains
next to nothing from its later models, though each costs as much time and space as a heavy one's.
"""

from dataclasses import replace

import numpy as np

from automl.arrays import Floats, Ints
from automl.predictor.members import Ensemble, Member

_MODELS = 24


def by_weight(ensemble: Ensemble) -> Ints:
    """In proportion to the weights, which is the least variance for the number of models."""
    shares = np.ceil(_MODELS * np.array(ensemble.weights) - 1e-9).astype(int)
    return np.clip(shares, 1, [len(member.fits) for member in ensemble.members])


def by_cost(ensemble: Ensemble, costs: Floats, allowance: float) -> Ints:
    """One model each, then further ones where they remove the most variance for their cost."""
    weights, counts, most = np.array(ensemble.weights), np.ones(len(costs), int), by_weight(ensemble)
    while (room := (counts < most) & (costs <= allowance - counts @ costs)).any():
        counts[np.argmax(room * weights**2 / (counts * (counts + 1) * costs))] += 1
    return counts


def thinned(ensemble: Ensemble, counts: Ints) -> Ensemble:
    """Members take the folds in turn, so that together they have learned from every row alike."""
    starts = np.cumsum(counts) - counts
    return replace(ensemble, members=tuple(map(_some_folds, ensemble.members, starts, counts)))


def _some_folds(member: Member, start: int, count: int) -> Member:
    return replace(member, fits=tuple(member.fits[(start + i) % len(member.fits)] for i in range(count)))
