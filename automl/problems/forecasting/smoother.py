"""Exponential smoothing and ARIMA once fitted: one recursion over plain arrays, for all series at once.

Both are innovations models. With the error e = value - seasonal - state[0], each period does
    state = shifted(state) + ar * state[0] + gain * e,    seasonal += seasonal_gain * e.
"""

from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats, Ints
from automl.problems.forecasting.classical import Method
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Past, Rows, first_known
from automl.storable import storable

ORDER = 3


def transformed(values: Floats, shift: Floats) -> Floats:
    """The logarithm after `shift`, of the series that have one."""
    shift = shift[:, None]
    return np.where(np.isnan(shift), values, np.log(np.maximum(values, 0) + shift))


@storable("forecast_smoother")
@dataclass(frozen=True)
class Smoother(Method):
    """Arrays have a row for each series that it was fitted on, and a last one for any other."""

    start: int
    """The tick at which the recursion begins."""
    shift: Floats
    """For `transformed`."""
    centre: Floats
    """NaN stands for the first value."""
    slope: Floats
    seasonal: Floats
    """By periods since `start`, modulo the season."""
    ar: Floats
    gain: Floats
    seasonal_gain: Floats

    def forecast(self, panel: Panel, design: Design, rows: Rows) -> Floats:
        series, positions = np.unique(rows.series, return_inverse=True)
        own, first = np.minimum(series, len(self.shift) - 1), self.start - panel.start
        values = design.scaled(panel.target[series, : rows.origins.max() + 1])
        past = Past(values, Rows(positions, rows.origins, rows.steps))
        if values.shape[1] <= first:
            return past.last
        values = transformed(values[:, first:], self.shift[own])
        forecasts = self._run(values, own, Rows(positions, rows.origins - first, rows.steps))
        shift = self.shift[own][positions]
        forecasts = np.where(np.isnan(shift), forecasts, np.exp(np.minimum(forecasts, 100)) - shift)
        return first_known(np.where(past.last_seen >= first, forecasts, np.nan), past.last)

    def _run(self, values: Floats, own: Ints, rows: Rows) -> Floats:
        seasonal, slope, ar, gain = self.seasonal[own], self.slope[own], self.ar[own], self.gain[own]
        seasonal_gain, season, every = self.seasonal_gain[own], seasonal.shape[1], np.arange(len(own))
        values = values - slope[:, None] * np.arange(values.shape[1])
        begins = np.argmax(~np.isnan(values), axis=1)
        centre = first_known(self.centre[own], values[every, begins] - seasonal[every, begins % season])
        values = np.ascontiguousarray((values - centre[:, None]).T)
        # The last column stays zero, and is what shifts in.
        state, states, seasons = (
            np.zeros((len(own), ORDER + 1)),
            np.zeros((len(rows), ORDER + 1)),
            np.zeros(len(rows)),
        )
        order, phases = np.argsort(rows.origins, kind="stable"), rows.periods % season
        edges = np.searchsorted(rows.origins[order], np.arange(len(values) + 1))
        for period, observed in enumerate(values):
            error = observed - seasonal[:, period % season] - state[:, 0]
            error[np.isnan(error)] = 0
            state[:, :-1] = state[:, 1:] + ar * state[:, :1] + gain * error[:, None]
            seasonal[:, period % season] += seasonal_gain * error
            if len(due := order[edges[period] : edges[period + 1]]):
                states[due], seasons[due] = state[rows.series[due]], seasonal[rows.series[due], phases[due]]
        for step in range(1, rows.steps.max()):
            on = np.flatnonzero(rows.steps > step)
            states[on, :-1] = states[on, 1:] + ar[rows.series[on]] * states[on, :1]
        return states[:, 0] + seasons + centre[rows.series] + slope[rows.series] * rows.periods
