"""Searches for the pairs of fields that explain what the fields alone leave over."""

from itertools import combinations

import numpy as np

from automl.arrays import Floats, Ints
from automl.families.online.hashing import paired, slots
from automl.features import Supervision
from automl.features.crosses import by_strength
from automl.labels import Labels

SCREENED_ROWS = 40_000
MOST_SCREENED_FIELDS = 28

_PRIOR_ROWS = 20
_DEVIATIONS = 2


def strongest_fields(keys: Ints, labels: Labels, count: int) -> Ints:
    if keys.shape[1] <= count:
        return np.arange(keys.shape[1])
    return np.sort(by_strength(keys, Supervision(labels, 0, list))[:count])


def best_pairs(keys: Ints, labels: Labels, errors: Floats, count: int) -> Ints:
    """Up to `count` pairs, best first. `errors` are the gradients of a model without pairs."""
    columns = np.ascontiguousarray(keys.T)
    errors = errors[:, errors.var(axis=0).argmax()] * labels.unit_weight.astype(np.float64)
    errors -= errors.mean()
    candidates = list(combinations(strongest_fields(keys, labels, MOST_SCREENED_FIELDS), 2))
    gains = np.array([_gain(paired(columns[a], columns[b]), errors) for a, b in candidates])
    best = np.argsort(-gains, kind="stable")[: min(count, int((gains > 0).sum()))]
    return np.array(candidates, np.int64).reshape(-1, 2)[best]


def _gain(keys: Ints, errors: Floats) -> float:
    """How well rows with the same key predict one another's errors, less what chance may give."""
    cells = slots(keys, 1 << len(keys).bit_length()).astype(np.intp)
    squares = errors * errors
    say = 1 / (np.bincount(cells)[cells] + _PRIOR_ROWS)
    gain = (errors * say) @ (np.bincount(cells, errors)[cells] - errors)
    variance = 2 * (squares * say * say) @ (np.bincount(cells, squares)[cells] - squares)
    return float(gain) - _DEVIATIONS * max(float(variance), 0) ** 0.5
