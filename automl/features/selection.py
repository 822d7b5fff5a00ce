"""Keeps the numbers that say most about the target."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.features.base import Step, Supervision
from automl.features.sampling import Standardiser, quantiles, spread
from automl.features.screening import SCREENING_ROWS, gains, permutation_losses, screening_cost
from automl.features.stepwise import stepwise
from automl.features.traits import Traits
from automl.graph import GraphTable
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable

_FEWEST_COLUMNS = 6
_MOST_STEPWISE_COLUMNS = 200


def _anova(x: Floats, labels: Labels) -> Floats:
    """The share of each standardised column's variance that the target explains; it ranks as F does."""
    groups = labels.matrix.astype(np.float64)
    if labels.n_outputs == 1:
        groups -= groups.mean()
    return ((groups.T @ x) ** 2 / np.maximum((groups**2).sum(axis=0), 1e-12)[:, None]).sum(axis=0)


def _chi_square(x: Floats, labels: Labels) -> Floats:
    """Of the table of each column's deciles against the classes, less its degrees of freedom."""
    y = labels.y
    if labels.is_regression:
        y = np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y)
    n_classes, statistics = y.max() + 1, []
    for column, edges in zip(x.T, quantiles(x, np.linspace(0.1, 0.9, 9)).T, strict=True):
        bins = np.searchsorted(edges, column) + np.searchsorted(edges, column, side="right")
        seen = np.bincount(bins * n_classes + y, minlength=19 * n_classes).reshape(19, n_classes)
        seen = seen[seen.any(axis=1)][:, seen.any(axis=0)]
        expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / len(y)
        statistics.append(((seen - expected) ** 2 / expected).sum() - np.prod(np.subtract(seen.shape, 1)))
    return np.array(statistics)


@storable("selection")
@dataclass(frozen=True)
class Selection(Step):
    options: ClassVar[tuple[str, ...]] = ("select", "select_share")

    columns: Ints

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        method, n_columns = recipe["select"], table.numbers.shape[1]
        if method == "none" or n_columns < _FEWEST_COLUMNS:
            return None
        rows = spread(len(table), SCREENING_ROWS)
        labels, x = supervision.labels.take(rows), table.numbers[rows]
        if method in ("importance", "permutation"):
            merit = (gains if method == "importance" else permutation_losses)(x, labels, supervision.seed)
        else:
            x = Standardiser.fit(x).apply(x)
            merit = (_chi_square if method == "chi_square" else _anova)(x, labels)
        ranked = np.argsort(-merit, kind="stable")
        if method in ("forward", "backward", "stepwise"):
            ranked = ranked[:_MOST_STEPWISE_COLUMNS]
            columns = np.union1d(ranked[stepwise(x[:, ranked], labels.matrix, method)], ranked[:1])
        else:
            columns = np.sort(ranked[: max(round(recipe["select_share"] * n_columns), 1)])
        return cls(columns).applied_to(table)

    def transform(self, table: Table) -> Table:
        return replace(table, numbers=table.numbers[:, self.columns])

    def express(self, table: GraphTable) -> GraphTable:
        return table.with_numbers(table.numbers[self.columns])

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.columns >= _FEWEST_COLUMNS

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        screenings = {"none": 0, "permutation": 4}.get(recipe["select"], 1)
        return screenings * screening_cost(traits.rows, traits.columns)
