"""Forecasts from a finished search, as frames."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from automl.arrays import Floats
from automl.data.frames import Frame, find, listed, objects
from automl.errors import AutoMLWarning, InputError
from automl.predictor.result import Result
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.intervals import bounds
from automl.problems.forecasting.panel import Observations, Panel
from automl.problems.forecasting.past import Past, Rows
from automl.problems.forecasting.schema import schema_of
from automl.problems.forecasting.windows import windows

_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Present:
    """A history, and the period from which to forecast."""

    design: Design
    panel: Panel
    origin: int

    @classmethod
    def of(cls, result: Result, history: Any = None) -> Self:
        """The training history, with the rows of `history` laid over it. The origin never moves back."""
        schema = schema_of(result)
        if history is None:
            return cls(schema.design, schema.panel, schema.panel.end)
        layout = schema.design.layout
        rows = layout.history(layout.frame(history))
        assert rows.target is not None
        panel = schema.panel.updated(rows)
        # The models have seen the whole training history, so an earlier origin would flatter them.
        last = rows.ticks[~np.isnan(rows.target)].max(initial=schema.panel.start + schema.panel.end)
        return cls(schema.design, panel, int(last) - panel.start)

    def horizon(self) -> tuple[Panel, Rows]:
        """Every step ahead of every series."""
        nothing = Observations((), np.zeros(0, np.int64), np.zeros(0, np.int64), None, {})
        panel = self.panel.updated(nothing, self.panel.start + self.origin + self.design.horizon)
        return panel, Rows.ahead(np.arange(len(panel.keys)), np.array([self.origin]), self.design.horizon)

    def asked(self, future: Observations) -> tuple[Panel, Rows]:
        """A series that stopped before the origin can also be continued from its own last value."""
        horizon, periods = self.design.horizon, future.ticks - self.panel.start
        if (late := periods > self.origin + horizon).any():
            self._refuse(future, late, f"more than horizon={horizon} periods after", "Pass newer history")
        if (early := periods < 1).any():
            self._refuse(future, early, "before", "Drop them")
        panel = self.panel.updated(future)
        series = panel.positions(future.keys)[future.series]
        now = np.full(len(periods), self.origin)
        last_seen = Past(panel.target, Rows(series, now, now)).last_seen
        if (seen := periods <= last_seen).any():
            self._refuse(future, seen, "not after", "Drop them, or see backtest")
        if new := [panel.keys[index] for index in np.unique(series[last_seen < 0])]:
            names = listed(key[0] if len(key) == 1 else key for key in new)
            message = f"{len(new):,} series have no history, so their forecasts are rough: {names}."
            warnings.warn(message, AutoMLWarning, stacklevel=4)
        origins = np.where(periods > self.origin, now, np.maximum(last_seen, periods - horizon).clip(0))
        return panel, Rows(series, origins, periods - origins)

    def _refuse(self, future: Observations, wrong: Any, how: str, remedy: str) -> None:
        row, layout = int(wrong.argmax()), self.design.layout
        end = layout.spelled(self.panel.start + self.origin)
        raise InputError(
            f"{wrong.sum():,} future rows are {how} the history, which ends at {end}. The first has "
            f"{layout.naming(future.keys[future.series[row]], future.ticks[row])}. {remedy}."
        )


def forecast(result: Result, future: Any, history: Any, coverage: float | None) -> pd.DataFrame:
    present = Present.of(result, history)
    design, layout = present.design, present.design.layout
    if future is None:
        panel, rows = present.horizon()
        if lacking := unknown_columns(panel, design, rows):
            raise InputError(
                f"The forecaster needs the coming values of {listed(lacking)}. Pass the future rows: the "
                "series and time columns, with those."
            )
        return joined(identifiers(panel, design, rows), predicted(result, panel, rows, coverage))
    frame = layout.frame(future)
    panel, rows = present.asked(layout.future(frame))
    names = [find(frame, column.name, "column") for column in (*layout.series, layout.time)]
    return joined({name: frame[name] for name in names}, predicted(result, panel, rows, coverage))


def unknown_columns(panel: Panel, design: Design, rows: Rows) -> list[object]:
    """The known columns that the history does not reach far enough into the future for."""
    known = design.layout.known
    return [c.name for c in known if np.isnan(panel.columns[str(c.name)][:, rows.periods.max()]).all()]


def predicted(result: Result, panel: Panel, rows: Rows, coverage: float | None) -> dict[str, Floats]:
    """On the user's scale: the prediction, and with a `coverage` its lower and upper bounds."""
    names = ("prediction",) if coverage is None else ("prediction", "lower", "upper")
    values = np.empty((len(rows), len(names)))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        table = windows(panel, schema_of(result).design, rows.take(part))
        values[part, 0] = np.maximum(result.predictor.ensemble.predict(table)[:, 0], table.floor)
        if coverage is not None:
            values[part, 1:] = bounds(result, table, values[part, 0], coverage)
    return dict(zip(names, result.predictor.objective.to_user_scale(values).T, strict=True))


def identifiers(panel: Panel, design: Design, rows: Rows) -> Frame:
    """The series columns and the time column."""
    layout = design.layout
    keys = {
        column.name: pd.Series(objects([key[index] for key in panel.keys])).infer_objects().array[rows.series]
        for index, column in enumerate(layout.series)
    }
    return {**keys, layout.time.name: layout.times(panel.start + rows.periods)}


def joined(identifying: Frame, results: dict[str, Any]) -> pd.DataFrame:
    """A result whose name the user's columns have taken gets an underscore."""
    return pd.DataFrame(identifying | {name + "_" * (name in identifying): v for name, v in results.items()})
