"""What the calendar, the other columns and the other series say."""

from functools import cached_property

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints
from automl.data import MISSING_CODE, Column
from automl.data.frames import objects
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Past, Rows, first_known, ratio
from automl.problems.forecasting.target_features import Features

_MOST_DETAILED_COLUMNS = 10
_FEWEST_PEERS = 3
_MOST_PEER_COLUMNS = 2


class ContextFeatures:
    def __init__(self, panel: Panel, design: Design) -> None:
        self._panel, self._design, self._layout = panel, design, design.layout
        self._key_codes = [
            column.encode(objects([key[index] for key in panel.keys]))
            for index, column in enumerate(self._layout.series)
        ]

    def numbers(self, rows: Rows, span: slice) -> Features:
        """`rows` count their series from the start of `span`."""
        periods = rows.periods
        for name, values in self._calendar.items():
            yield f"calendar/{name}", values[periods]
        for index, column in enumerate(c for c in self._layout.known if c.kind == "number"):
            values = self._values(column)[span]
            yield f"known/{column.name}", (now := values[rows.series, periods])
            if index < _MOST_DETAILED_COLUMNS and str(column.name) not in self._design.static:
                yield from self._around(f"known_changes/{column.name}", Past(values, rows), now)
        for index, column in enumerate(c for c in self._layout.lagged if c.kind == "number"):
            past, is_static = Past(self._values(column)[span], rows), str(column.name) in self._design.static
            yield f"{'known' if is_static else 'lagged_columns'}/{column.name}", past.last
            if index < _MOST_DETAILED_COLUMNS and not is_static:
                yield from self._lags(f"lagged_columns/{column.name}", past)

    def peers(self, rows: Rows) -> Features:
        """How the whole panel, and the series that share a key with this one, have moved."""
        window = self._design.window
        for name, (groups, means) in self._group_means.items():
            past = Past(means, Rows(groups[rows.series], rows.origins, rows.steps))
            yield f"peers/{name} lately", ratio(past.mean(2), past.mean(4 * window))
            for season in self._design.seasons:
                period = past.in_phase(season)
                yield f"peers/{name} {season}", ratio(past.at(period), past.mean(window, period - rows.steps))

    def categories(self, rows: Rows, span: slice) -> Features:
        for column, codes in zip(self._layout.series, self._key_codes, strict=True):
            yield f"series_keys/{column.name}", codes[span][rows.series]
        for column in self._categories[len(self._key_codes) :]:
            values = self._values(column)[span]
            is_known = column in self._layout.known
            codes = values[rows.series, rows.periods] if is_known else Past(values, rows).last
            group = "known" if is_known or str(column.name) in self._design.static else "lagged_columns"
            yield f"{group}/{column.name}", first_known(codes, MISSING_CODE)

    @property
    def code_counts(self) -> Ints:
        return np.array([column.code_count for column in self._categories], np.int32)

    def _around(self, name: str, past: Past, now: Floats) -> Features:
        """Of a known column. What follows the horizon is not known."""
        rows, last = past.rows, past.values.shape[1] - 1
        following = past.values[rows.series, np.minimum(rows.periods + 1, last)]
        yield f"{name} before", past.values[rows.series, rows.periods - 1]
        yield (
            f"{name} after",
            np.where((rows.steps < self._design.horizon) & (rows.periods < last), following, np.nan),
        )
        yield f"{name} against lately", now - past.mean(2 * self._design.window)
        for season in self._design.seasons[:1]:
            yield f"{name} against last season", now - past.at(past.in_phase(season))

    def _lags(self, name: str, past: Past) -> Features:
        yield f"{name} change", past.last - past.at(past.origins - 1)
        yield f"{name} mean", past.mean(self._design.window)
        # A column that leads the target by a fixed time acts through one of these, whatever the step.
        for lag in (self._design.horizon, self._design.horizon + 1):
            yield f"{name} {lag} before", past.at(past.rows.periods - lag)

    def _values(self, column: Column) -> Floats:
        return self._panel.columns[str(column.name)]

    @cached_property
    def _categories(self) -> list[Column]:
        layout = self._layout
        return [*layout.series, *(c for c in (*layout.known, *layout.lagged) if c.kind == "category")]

    @cached_property
    def _calendar(self) -> dict[str, Array]:
        ticks = self._panel.start + np.arange(self._panel.target.shape[1])
        parts = self._layout.clock.calendar(ticks)
        parts = {n: v for n, v in parts.items() if self._design.covers_years or "the year" not in n}
        parts = parts or {f"place in {season}": ticks % season for season in self._design.seasons}
        return {name: np.asarray(values, np.float32) for name, values in parts.items()}

    @cached_property
    def _group_means(self) -> dict[str, tuple[Ints, Floats]]:
        """Each series' group, and each group's mean in each period."""
        columns = self._layout.series
        groupings = {"all": np.zeros(len(self._panel.keys), np.int64)}
        if len(columns) > 1:
            pairs = list(zip(columns, self._key_codes, strict=True))[:_MOST_PEER_COLUMNS]
            groupings |= {f"by {column.name}": codes for column, codes in pairs}
        if not any(len(column.levels) >= _FEWEST_PEERS for column in columns):
            return {}
        target = pd.DataFrame(self._design.scaled(self._panel.target), copy=False)
        return {
            name: (np.unique(codes, return_inverse=True)[1], target.groupby(codes).mean().to_numpy())
            for name, codes in groupings.items()
        }
