"""The typed table, as columns of a graph."""

from dataclasses import dataclass, replace
from typing import Self

from automl.arrays import Ints
from automl.graph.columns import Columns, joined
from automl.graph.ngrams import GraphBlock, SparseColumns
from automl.graph.plan import Plan
from automl.graph.tensors import Tensor


@dataclass(frozen=True)
class GraphTable:
    """Mirrors `Table`. Its numbers must hold float32 values: see `Columns.rounded`."""

    numbers: Columns
    categories: Columns
    code_counts: Ints
    times: Columns
    texts: tuple[Tensor, ...]
    """Each of shape (rows,)."""
    sparse: tuple[GraphBlock, ...] = ()

    @property
    def plan(self) -> Plan:
        return self.numbers.plan

    def as_matrix(self) -> Columns:
        dense = joined(self.numbers, self.categories)
        return SparseColumns(dense.plan, dense.ids, dense.origins, self.sparse) if self.sparse else dense

    def with_numbers(self, numbers: Columns) -> Self:
        return replace(self, numbers=numbers)

    def with_more_numbers(self, *blocks: Columns) -> Self:
        return replace(self, numbers=joined(self.numbers, *blocks))

    def with_categories(self, columns: Ints) -> Self:
        """Keep only these category columns."""
        return replace(self, categories=self.categories[columns], code_counts=self.code_counts[columns])
