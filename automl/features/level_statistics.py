"""Count and cross-fitted target encoding of any columns of integer keys."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.features.base import Supervision
from automl.labels import Labels
from automl.storable import storable

_PRIOR_ROWS = 5.0
MOST_CLASSES = 10


def commonest_classes(labels: Labels) -> Ints:
    return np.sort(np.argsort(-labels.mean, kind="stable")[:MOST_CLASSES])


def encoded_targets(supervision: Supervision) -> Floats:
    """The centred target columns worth encoding, weighted: the commonest classes, if there are many."""
    labels = supervision.labels
    commonest = commonest_classes(labels)
    return (labels.matrix[:, commonest] - labels.mean[commonest]) * labels.unit_weight[:, None]


def level_means(codes: Ints, n_levels: int, targets: Floats, weight: Floats) -> Floats:
    """Each level's mean of `encoded_targets`, shrunk towards zero."""
    totals = np.column_stack([np.bincount(codes, target, n_levels) for target in targets.T])
    return totals / (np.bincount(codes, weight, n_levels) + _PRIOR_ROWS)[:, None]


@storable("level_statistics")
@dataclass(frozen=True)
class LevelStatistics:
    """A look-up from key to statistics. Keys must differ between columns; unseen ones give zeros."""

    keys: Ints
    statistics: Floats

    @classmethod
    def fit(cls, keys: Ints, supervision: Supervision, *, count: bool, target: bool) -> tuple[Self, Floats]:
        """The look-up, and the training rows' own values, none of which has seen its row's target."""
        targets = encoded_targets(supervision)[:, : None if target else 0]
        weight = supervision.labels.unit_weight
        splits = [(f, targets[f.train], weight[f.train]) for f in supervision.splits] if target else []
        width = targets.shape[1] + count
        encoded = np.zeros((keys.shape[1], len(keys), width), np.float32)
        all_levels, all_statistics = [], []
        for column, values in zip(keys.T, encoded, strict=True):
            levels, codes, rows = np.unique(column, return_inverse=True, return_counts=True)
            statistics = np.zeros((len(levels), width), np.float32)
            if count:
                statistics[:, 0] = np.log1p(rows)
                # A new row is not counted among its level's rows, so neither is a training row.
                values[:, 0] = np.log(rows)[codes]
            if target:
                statistics[:, int(count) :] = level_means(codes, len(levels), targets, weight)
            for fold, fold_targets, fold_weight in splits:
                means = level_means(codes[fold.train], len(levels), fold_targets, fold_weight)
                values[fold.valid, int(count) :] = means[codes[fold.valid]]
            all_levels.append(levels)
            all_statistics.append(statistics)
        levels = np.concatenate(all_levels)
        order = np.argsort(levels)
        fitted = cls(levels[order], np.concatenate(all_statistics)[order])
        return fitted, encoded.transpose(1, 0, 2).reshape(len(keys), -1)

    def look_up(self, keys: Ints) -> Floats:
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        values = self.statistics[found]
        values[self.keys[found] != keys] = 0
        return values.reshape(len(keys), keys.shape[1] * self.statistics.shape[1])

    def by_key(self, n_keys: int) -> Floats:
        """A row for every key below `n_keys`."""
        return self.look_up(np.arange(n_keys)[:, None])
