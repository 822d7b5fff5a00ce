"""Principal components, singular vectors and distances to cluster centres, beside the columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats
from automl.data import Table
from automl.distances import ROUNDING, squared_distances
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.sampling import Standardiser, spread
from automl.features.traits import Traits
from automl.graph import GraphTable, Tensor, affine, algebra
from automl.settings import Settings
from automl.storable import storable

_COMPONENTS = 16
_FITTING_ROWS = 5000
_DECIMALS = 6


def _to_decimals(x: Tensor) -> Tensor:
    return ((x * 10**_DECIMALS).op("Round") / 10**_DECIMALS).cast(np.float32)


@storable("projection")
@dataclass(frozen=True)
class Projection(Step):
    """SVD differs from PCA in leaving the columns uncentred, which suits counts."""

    options = ("projection",)

    standardiser: Standardiser
    vectors: Floats
    as_distances: bool

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        method = recipe["projection"]
        if method == "none" or table.numbers.shape[1] < 2:
            return None
        standardiser = Standardiser.fit(table.numbers)
        sample = standardiser.apply(table.numbers[spread(len(table), _FITTING_ROWS)])
        if method == "clusters":
            from sklearn.cluster import KMeans

            sample = np.unique(sample, axis=0)
            clusters = KMeans(min(_COMPONENTS, len(sample)), max_iter=15, random_state=supervision.seed)
            return cls(standardiser, clusters.fit(sample).cluster_centers_, True).applied_to(table)
        from sklearn.utils.extmath import randomized_svd

        if method == "svd":
            sample += standardiser.mean / standardiser.deviation
        _, _, vectors = randomized_svd(sample, min(_COMPONENTS, *sample.shape), random_state=supervision.seed)
        return cls(standardiser, vectors, False).applied_to(table)

    def transform(self, table: Table) -> Table:
        scores = self.standardiser.apply(table.numbers)
        if self.as_distances:
            return with_more_numbers(table, np.sqrt(squared_distances(scores, self.vectors) + ROUNDING))
        # Rounded, so that a component without variance is zero and not rounding noise for trees to split on.
        return with_more_numbers(table, np.round(scores @ self.vectors.T, _DECIMALS))

    def express(self, table: GraphTable) -> GraphTable:
        scores = self.standardiser.express(table.numbers)
        if self.as_distances:
            return table.with_more_numbers(algebra.distances_to(scores, self.vectors).rounded())
        return table.with_more_numbers(affine(scores, self.vectors.T).each(_to_decimals, dtype=np.float64))

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.numbers > 1

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return {"none": 0, "clusters": _COMPONENTS}.get(
            recipe["projection"], min(_COMPONENTS, traits.numbers)
        )

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return (0.02 + 5e-8 * traits.rows * traits.columns) * (recipe["projection"] != "none")
