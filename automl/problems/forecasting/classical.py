"""Families that forecast straight from a series' history, and the naive ones among them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from automl.arrays import Floats
from automl.data import Table
from automl.families import Family, Path, Shape, Snapshots, TrainingSet, Watch
from automl.families.linear import LinearModel
from automl.features import Step, Supervision
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Past, Rows, first_known
from automl.problems.forecasting.windows import as_windows
from automl.settings import Settings
from automl.storable import storable

_CYCLES_TO_LOOK_BACK = 4


class Method(Step, ABC):
    """A step whose only column is its forecast. Its family fits it; no recipe does."""

    options = ()

    @abstractmethod
    def forecast(self, panel: Panel, design: Design, rows: Rows) -> Floats:
        """On the model's scale. NaN for a series without history."""

    def forecasts(self, panel: Panel, design: Design, rows: Rows) -> Floats:
        forecasts = first_known(self.forecast(panel, design, rows), design.usual_level)
        return np.maximum(forecasts, design.floors(panel, rows))

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        return None

    def transform(self, table: Table) -> Table:
        table = as_windows(table)
        forecasts = self.forecasts(table.panel, table.design, table.rows)
        return Table(
            forecasts[:, None], table.categories[:, :0], table.code_counts[:0], table.times, table.texts
        )


class Classical(Family):
    takes_missing = True
    takes_categories = True
    copies = 0.5
    library: ClassVar[str | None] = None
    """Imported before the clock starts, or its first fit would make the family look slow."""

    @abstractmethod
    def method(
        self, history: Panel, design: Design, parameters: Settings, hurry: Callable[[], bool]
    ) -> Method:
        """Fitted to `history`, which ends at the fold's origin. Once `hurry` is true, it should finish."""

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        """The method's forecast stands as it is."""
        path = Snapshots()
        path.add(1, LinearModel(np.ones((1, 1)), np.zeros(1)), watch)
        return path


@storable("forecast_naive")
@dataclass(frozen=True)
class Naive(Method):
    """The value a season earlier, the mean of a window, or failing those the last value."""

    season: int = 0
    window: int = 0

    def forecast(self, panel: Panel, design: Design, rows: Rows) -> Floats:
        series, positions = np.unique(rows.series, return_inverse=True)
        past = Past(design.scaled(panel.target[series]), Rows(positions, rows.origins, rows.steps))
        cycles = range(1, _CYCLES_TO_LOOK_BACK + 1) if self.season else ()
        choices = [past.at(past.in_phase(self.season, cycle)) for cycle in cycles]
        return first_known(*choices, *([past.mean(self.window)] if self.window else []), past.last)


class NaiveFamily(Classical):
    learns = False

    def __init__(self, name: str, make: Callable[[Design], Naive]) -> None:
        self.name, self.make = name, make

    def method(
        self, history: Panel, design: Design, parameters: Settings, hurry: Callable[[], bool]
    ) -> Method:
        return self.make(design)

    def cost(self, shape: Shape, parameters: Settings) -> float:
        return 1e-7 * shape.rows


def _last_value(design: Design) -> Naive:
    return Naive()


def _moving_average(design: Design) -> Naive:
    return Naive(window=design.window * (1 + (design.horizon > design.window)))


def _seasonal_naive(design: Design) -> Naive:
    return Naive(season=design.seasons[0] if design.seasons else 0)


NAIVE = (
    NaiveFamily("last_value", _last_value),
    NaiveFamily("moving_average", _moving_average),
    NaiveFamily("seasonal_naive", _seasonal_naive),
)
