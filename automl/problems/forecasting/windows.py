"""The table of forecasts to be made, with every feature that a recipe may choose."""

from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Self

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data import Table
from automl.graph.columns import LARGEST_NUMBER
from automl.problems.forecasting.context_features import ContextFeatures
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Past, Rows
from automl.problems.forecasting.target_features import Features, TargetFeatures
from automl.storable import storable

# Small enough for the temporary arrays to stay in the processor's cache.
_CELLS_AT_ONCE, _ROWS_AT_ONCE = 200_000, 30_000


@storable("forecast_windows")
@dataclass(frozen=True, kw_only=True)
class Windows(Table):
    rows: Rows
    panel: Panel
    design: Design
    number_names: tuple[str, ...]
    category_names: tuple[str, ...]
    last: Floats
    """This, `size` and `spread` are as in `TargetFeatures`."""
    size: Floats
    spread: Floats

    def take(self, rows: Ints | slice) -> Self:
        own = {name: getattr(self, name)[rows] for name in ("last", "size", "spread")}
        return replace(super().take(rows), rows=self.rows.take(rows), **own)

    @property
    def floor(self) -> Floats:
        return self.design.floors(self.panel, self.rows)

    def plain(self) -> Table:
        return Table(self.numbers, self.categories, self.code_counts, self.times, self.texts)


def as_windows(table: Table) -> Windows:
    assert isinstance(table, Windows)
    return table


def windows(panel: Panel, design: Design, rows: Rows) -> Windows:
    """For at least one row. The panel must reach the last period that is forecast."""
    context, order = ContextFeatures(panel, design), np.argsort(rows.series, kind="stable")
    numbers, categories = _Block(len(rows), np.float32), _Block(len(rows), np.int32)
    measures = np.empty((3, len(rows)))
    for part in _parts(rows.series[order], panel.target.shape[1]):
        some = rows.take(order[part])
        span = slice(some.series[0], some.series[-1] + 1)
        local = replace(some, series=some.series - span.start)
        own = TargetFeatures(Past(design.scaled(panel.target[span]), local), design)
        numbers.fill(order[part], chain(own, context.numbers(local, span), context.peers(some)))
        categories.fill(order[part], context.categories(local, span))
        measures[:, order[part]] = own.last, own.size, own.spread
    return Windows(
        numbers.values,
        categories.values,
        context.code_counts,
        np.empty((len(rows), 0)),
        np.empty((len(rows), 0), object),
        rows=rows,
        panel=panel,
        design=design,
        number_names=numbers.names,
        category_names=categories.names,
        last=measures[0],
        size=measures[1],
        spread=measures[2],
    )


class _Block:
    def __init__(self, n_rows: int, dtype: type) -> None:
        self.values: Array = np.empty((n_rows, 0), dtype)
        self.names: tuple[str, ...] = ()

    def fill(self, rows: Ints, features: Features) -> None:
        if not (columns := dict(features)):
            return
        if not self.names:
            self.names, self.values = (
                tuple(columns),
                np.empty((len(self.values), len(columns)), self.values.dtype),
            )
        part = np.empty((len(columns), len(rows)), self.values.dtype)
        for line, values in zip(part, columns.values(), strict=True):
            np.clip(values, -LARGEST_NUMBER, LARGEST_NUMBER, out=line, casting="unsafe", dtype=np.float64)
        self.values[rows] = part.T


def _parts(series: Ints, periods: int) -> list[slice]:
    """Of rows sorted by series."""
    by_series = 1 + np.flatnonzero(np.diff(series // max(_CELLS_AT_ONCE // periods, 1)))
    edges = np.unique(np.r_[by_series, np.arange(0, len(series), max(_ROWS_AT_ONCE, periods)), len(series)])
    return [slice(start, end) for start, end in pairwise(edges)]
