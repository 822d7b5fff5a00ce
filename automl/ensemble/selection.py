"""Forward selection with replacement."""

import math
from collections.abc import Sequence

import numpy as np

from automl.arrays import Floats
from automl.validation import Guide

_STEPS = 24
_SHORTLIST = 10
_FULL_SCAN_EVERY = 4
_MIXES = (0.08, 0.2, 0.45, 0.8)


def forward_selection(guide: Guide, projections: Sequence[Floats], evaluations: float = math.inf) -> Floats:
    """A weight per candidate, from `guide.project` of its predictions. Ties go to those already chosen.

    Where the loss is slow to compute, `evaluations` roughly bounds the calls to it.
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
        evaluations -= len(tried)
        losses = np.array([guide.loss((total + projections[index]) * (1 / step)) for index in tried.tolist()])
        order = np.lexsort((counts[tried] == 0, losses))
        loss, tried = losses[order[0]], tried[order[:_SHORTLIST]]
        counts[tried[0]] += 1
        total = total + projections[tried[0]]
        if step == 1 or loss < best_loss - 1e-6 * abs(loss):
            best_counts, best_loss = counts.copy(), loss
    return best_counts / best_counts.sum()


def mixing_gain(guide: Guide, blend: Floats, newcomer: Floats) -> float:
    """The share of the blend's loss that mixing in some of the newcomer saves. Both are projections."""
    loss = guide.loss(blend)
    mixed = min(guide.loss(blend + mix * (newcomer - blend)) for mix in _MIXES)
    return max(loss - mixed, 0) / (abs(loss) or 1)
