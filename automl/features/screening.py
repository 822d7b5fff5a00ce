"""Judges columns by a quick booster."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from automl.arrays import Floats, Ints
from automl.features.sampling import varies
from automl.labels import Labels

SCREENING_ROWS = 5000
_MOST_OUTPUTS = 6
_MOST_PERMUTED = 60


def _boosters(numbers: Floats, labels: Labels, seed: int) -> Iterator[tuple[int, Any]]:
    """A least-squares booster for each of the commonest outputs."""
    import lightgbm

    parameters = {
        "objective": "l2",
        "learning_rate": 0.2,
        "num_leaves": 12,
        "max_bin": 31,
        "feature_fraction": 0.4,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "num_threads": 1,
        "verbosity": -1,
        "seed": seed,
    }
    data = lightgbm.Dataset(numbers, labels.matrix[:, 0].copy(), weight=labels.unit_weight, params=parameters)
    outputs = np.argsort(-labels.mean, kind="stable")[:_MOST_OUTPUTS]
    for output in outputs.tolist():
        data.set_label(labels.matrix[:, output].copy())
        yield output, lightgbm.train(parameters, data, max(40 // len(outputs), 12))


def gains(numbers: Floats, labels: Labels, seed: int) -> Floats:
    if not varies(numbers):
        return np.zeros(numbers.shape[1])
    return np.sum([b.feature_importance("gain") for _, b in _boosters(numbers, labels, seed)], axis=0)


def by_gain(numbers: Floats, labels: Labels, seed: int) -> Ints:
    """Column positions, most useful first."""
    return np.argsort(-gains(numbers, labels, seed), kind="stable")


def permutation_losses(numbers: Floats, labels: Labels, seed: int) -> Floats:
    """How much the error on a withheld quarter of the rows grows when each column is shuffled."""
    rng = np.random.default_rng(seed)
    withheld, train = np.split(rng.permutation(len(numbers)), [len(numbers) // 4])
    losses = np.zeros(numbers.shape[1])
    if not len(withheld) or not varies(numbers[train]):
        return losses
    for output, booster in _boosters(numbers[train], labels.take(train), seed):
        x, y = numbers[withheld], labels.matrix[withheld, output]
        error = np.mean((booster.predict(x, num_threads=1) - y) ** 2)
        gain = booster.feature_importance("gain")
        for column in np.argsort(-gain, kind="stable")[: min(_MOST_PERMUTED, np.count_nonzero(gain))]:
            x[:, column] = rng.permutation(x[:, column])
            losses[column] += np.mean((booster.predict(x, num_threads=1) - y) ** 2) - error
            x[:, column] = numbers[withheld, column]
    return losses


def screening_cost(rows: int, columns: int) -> float:
    return 0.01 + 1.6e-7 * min(rows + 1000, SCREENING_ROWS) * columns
