"""Forward selection with replacement."""

import math
from collections.abc import Sequence

import numpy as np

from automl.arrays import Floats
from automl.validation import Guide

_STEPS = 24
_SHORTLIST = 10
_FULL_SCAN_EVERY = 4
_CAPS = (1.0, 0.5, 0.2)
_MIXES = (0.08, 0.2, 0.45, 0.8)


def forward_selection(
    guide: Guide, projections: Sequence[Floats], evaluations: float = math.inf, shares: Floats | None = None
) -> Floats:
    """A weight per candidate, from `guide.project` of its predictions. Ties go to those already chosen.

    Where the loss is slow to compute, `evaluations` roughly bounds the calls to it.
    The chosen candidates' `shares`, if given, add up to at most one.
    """
    if len(projections) == 1:
        return np.ones(1)
    counts = np.zeros(len(projections))
    best_counts, best_loss = counts, np.inf
    total = np.zeros_like(projections[0])
    tried = np.arange(len(projections))
    for step in range(1, _STEPS + 1):
        # What helps changes slowly once the blend has formed, so most steps try only a shortlist.
        ample = evaluations > len(projections) + _SHORTLIST * (_STEPS - step)
        if step <= 2 or (ample and (step == 3 or step % _FULL_SCAN_EVERY == 0)):
            tried = np.arange(len(projections))
        elif evaluations <= 0:
            break
        elif not ample:
            tried = tried[: _SHORTLIST // 2]
        if shares is not None:
            tried = tried[(counts[tried] > 0) | (shares[tried] <= 1 - shares[counts > 0].sum())]
        evaluations -= len(tried)
        losses = np.array([guide.loss((total + projections[index]) * (1 / step)) for index in tried.tolist()])
        order = np.lexsort((counts[tried] == 0, losses))
        loss, tried = losses[order[0]], tried[order[:_SHORTLIST]]
        counts[tried[0]] += 1
        total = total + projections[tried[0]]
        if step == 1 or loss < best_loss - 1e-6 * abs(loss):
            best_counts, best_loss = counts.copy(), loss
    return best_counts / best_counts.sum()


def thrifty_selection(
    guide: Guide, projections: Sequence[Floats], shares: Floats, evaluations: float = math.inf
) -> Floats:
    """Within a total share of one. Greed may spend it all at once, so it also tries without dear ones."""
    best, least = np.zeros(len(shares)), math.inf
    for cap in sorted({shares[shares <= cap].max() for cap in _CAPS if shares.min() <= cap}):
        allowed = np.flatnonzero(shares <= cap)
        some = [projections[index] for index in allowed.tolist()]
        weights = forward_selection(guide, some, evaluations / len(_CAPS), shares[allowed])
        loss = guide.loss(np.sum([w * p for w, p in zip(weights, some, strict=True) if w], axis=0))
        if loss < least or not best.any():
            best[:], least = np.bincount(allowed, weights, len(shares)), loss
    return best


def mixing_gain(guide: Guide, blend: Floats, newcomer: Floats) -> float:
    """The share of the blend's loss that mixing in some of the newcomer saves. Both are projections."""
    loss = guide.loss(blend)
    mixed = min(guide.loss(blend + mix * (newcomer - blend)) for mix in _MIXES)
    return max(loss - mixed, 0) / (abs(loss) or 1)
