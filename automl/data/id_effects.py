"""What the target says about a column of whole numbers: whether they name things, or count or measure."""

import math

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints

_FEWEST_REPEATS = 20
_DEVIATIONS = 4
# So that a few special values, such as 0 or 999, do not decide the matter.
_MOST_EVIDENCE = 25
_SETTLED_VARIANCE = 0.01


def dense_codes(values: Array) -> Ints:
    """In the values' order."""
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def are_unordered(values: Array, y: Array) -> bool:
    """Whether the target differs as much between consecutive values as between distant ones.

    It does for an identifier, whereas a measurement's effect is smooth.
    """
    codes, ranks = dense_codes(values), pd.Series(y).rank().to_numpy()
    counts = np.bincount(codes)
    if len(counts) < 3 or (spare := len(codes) - len(counts)) < _FEWEST_REPEATS:
        return False
    means, within = _means_and_noise(codes, ranks)

    def differences(step: int) -> Floats:
        return (means[step:] - means[:-step]) ** 2 / (1 / counts[step:] + 1 / counts[:-step])

    near, far = differences(1), differences(len(counts) // 3)
    evidence = np.minimum(near, _MOST_EVIDENCE * within).mean() - within
    is_clear = evidence > _DEVIATIONS * within * math.sqrt(3 / len(counts) + 2 / spare)
    return bool(is_clear and near.mean() - within > (far.mean() - within) / 3)


def settle(codes: Ints, y: Array) -> bool:
    """Whether rows of one code agree on the target, as a patient's visits do on the diagnosis."""
    ranks = pd.Series(y).rank().to_numpy()
    return bool(_means_and_noise(codes, ranks)[1] < _SETTLED_VARIANCE * ranks.var())


def _means_and_noise(codes: Ints, y: Floats) -> tuple[Floats, float]:
    means = np.bincount(codes, y) / np.bincount(codes)
    return means, float(np.square(y - means[codes]).sum()) / max(len(codes) - len(means), 1)
