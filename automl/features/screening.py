"""Ranks columns by what a quick booster gains from them."""

import numpy as np

from automl.arrays import Floats, Ints
from automl.labels import Labels

SCREENING_ROWS = 5000


def by_gain(numbers: Floats, labels: Labels, seed: int) -> Ints:
    """Column positions, most useful first."""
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
    data = lightgbm.Dataset(numbers, labels.matrix[:, 0], weight=labels.unit_weight, params=parameters)
    gain = np.zeros(numbers.shape[1])
    commonest = np.argsort(-labels.mean, kind="stable")[:6]
    for output in commonest:
        data.set_label(labels.matrix[:, output].copy())
        gain += lightgbm.train(parameters, data, max(40 // len(commonest), 12)).feature_importance("gain")
    return np.argsort(-gain, kind="stable")


def screening_cost(rows: int, columns: int) -> float:
    return 0.01 + 1.6e-7 * min(rows + 1000, SCREENING_ROWS) * columns
