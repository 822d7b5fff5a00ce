"""Exponential smoothing and ARIMA, with each series' parameters estimated by statsmodels.

Estimation takes up to a few tenths of a second a series. So the largest series are estimated, as many as
the time allows, and the others take the mean of those parameters with a level and seasons of their own.
"""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
import pandas as pd

from automl.arrays import Floats
from automl.families import Shape
from automl.problems.forecasting.classical import Classical, Method
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import first_known, mean_of, ratio
from automl.problems.forecasting.smoother import ORDER, Smoother, transformed
from automl.settings import Settings

_PERIODS, _CYCLES = 300, 6
_FEWEST_VALUES = 10
_FEWEST_SERIES = 3
_ITERATIONS = 30


class Statistical(Classical):
    seconds_per_series: ClassVar[float]

    @abstractmethod
    def estimate(self, values: Floats, season: int, parameters: Settings) -> Floats:
        """From one series, less its drift and its fixed seasons, at unit spread."""

    @abstractmethod
    def recursion(self, estimates: Floats, parameters: Settings) -> tuple[Floats, Floats, Floats]:
        """`Smoother`'s ar, gain and seasonal_gain, from a row of estimates per series."""

    @abstractmethod
    def guess(self, parameters: Settings) -> Floats:
        """The estimates where no series is long enough."""

    def method(
        self, history: Panel, design: Design, parameters: Settings, hurry: Callable[[], bool]
    ) -> Method:
        seasons = {"none": (), "short": design.seasons[:1], "long": design.seasons[-1:]}[parameters["season"]]
        season = max(seasons, default=1)
        values = design.scaled(history.target[:, -max(_PERIODS, _CYCLES * season) :])
        values = np.vstack([values, np.full(values.shape[1], np.nan)])
        sizes, periods = np.nansum(np.abs(values), axis=1), np.arange(values.shape[1])
        least, means = np.fmin.reduce(values, axis=1), mean_of(values.T)
        logged = (least >= 0) & (means > 0) & parameters["log"]
        shift = np.where(logged, np.where(least > means / 20, 0, means / 10) + means * 1e-3, np.nan)
        values = transformed(values, shift)
        seasonal = _seasonal(values, season)
        values -= seasonal[:, periods % season]
        slope = parameters["drift"] * _slope(values)
        values -= slope[:, None] * periods
        centre = mean_of(values.T) if parameters.get("differences") == 0 else np.full(len(values), np.nan)
        values -= first_known(centre, 0)[:, None]

        usable = (np.sum(~np.isnan(values), axis=1) >= _FEWEST_VALUES) & (
            mean_of(np.abs(np.diff(values).T)) > 0
        )
        own: dict[int, Floats] = {}
        for series in [s for s in np.argsort(-sizes, kind="stable") if usable[s]][: parameters["series"]]:
            if own and hurry():
                break
            filled = pd.Series(values[series]).interpolate(limit_area="inside").dropna().to_numpy()
            # The optimiser warns when it stops at a bound or runs out of steps. Validation is the judge.
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                own[series] = self.estimate(filled / np.abs(np.diff(filled)).mean(), season, parameters)
        usual = np.mean(list(own.values()) or [self.guess(parameters)], axis=0)
        estimates = np.array([own.get(series, usual) for series in range(len(values))])
        start = history.start + history.target.shape[1] - values.shape[1]
        return Smoother(start, shift, centre, slope, seasonal, *self.recursion(estimates, parameters))

    def cost(self, shape: Shape, parameters: Settings) -> float:
        return self.seconds_per_series * parameters["series"] + 2e-6 * shape.rows

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        affordable = int((seconds - self.cost(shape, {"series": 0})) / self.seconds_per_series)
        return {**parameters, "series": min(parameters["series"], max(affordable, _FEWEST_SERIES))}


class ExponentialSmoothing(Statistical):
    """Additive errors and seasons, and optionally a damped trend. On logarithms they multiply instead."""

    name = "exponential_smoothing"
    library = "statsmodels.tsa.exponential_smoothing.ets"
    seconds_per_series = 0.05

    def estimate(self, values: Floats, season: int, parameters: Settings) -> Floats:
        from statsmodels.tsa.exponential_smoothing.ets import ETSModel

        trend, seasonal = parameters["trend"], season > 1 and len(values) >= 2 * season
        model = ETSModel(
            values - values[0],
            trend="add" if trend else None,
            damped_trend=trend,
            seasonal="add" if seasonal else None,
            seasonal_periods=season if seasonal else None,
            initialization_method="known",
            initial_level=0.0,
            initial_trend=0.0 if trend else None,
            initial_seasonal=np.zeros(season) if seasonal else None,
        )
        found = model.fit(maxiter=_ITERATIONS, disp=False, return_params=True)
        named = dict(zip(model.param_names, found, strict=True))
        names = ("smoothing_level", "smoothing_trend", "damping_trend", "smoothing_seasonal")
        return np.array([named.get(name, 0.0) for name in names])

    def recursion(self, estimates: Floats, parameters: Settings) -> tuple[Floats, Floats, Floats]:
        level, trend, damping, seasonal = estimates.T
        # The damped trend model is ARIMA(1, 1, 2).
        ar = np.column_stack([1 + damping, -damping])
        return _widened(ar), _widened(np.column_stack([level + damping * trend, -damping * level])), seasonal

    def guess(self, parameters: Settings) -> Floats:
        return np.array([0.5, 0, 0, 0])


class Arima(Statistical):
    """On seasonally adjusted values. Up to order two, the mean of stable parameters is stable too."""

    name = "arima"
    library = "statsmodels.tsa.statespace.sarimax"
    seconds_per_series = 0.15

    def estimate(self, values: Floats, season: int, parameters: Settings) -> Floats:
        from statsmodels.tsa.statespace.sarimax import SARIMAX

        p, q = parameters["ar"], parameters["ma"]
        if not p + q:
            return np.zeros(0)
        model = SARIMAX(np.diff(values, parameters["differences"]), order=(p, 0, q), concentrate_scale=True)
        return model.fit(np.full(p + q, 0.1), maxiter=_ITERATIONS, disp=False, return_params=True)

    def recursion(self, estimates: Floats, parameters: Settings) -> tuple[Floats, Floats, Floats]:
        ar, ma = map(_widened, np.hsplit(estimates, [parameters["ar"]]))
        if parameters["differences"]:
            ar = ar - np.column_stack([-np.ones(len(ar)), ar[:, :-1]])
        return ar, ar + ma, np.zeros(len(ar))

    def guess(self, parameters: Settings) -> Floats:
        return np.zeros(parameters["ar"] + parameters["ma"])


def _widened(coefficients: Floats) -> Floats:
    return np.pad(coefficients, ((0, 0), (0, ORDER - coefficients.shape[1])))


def _seasonal(values: Floats, season: int) -> Floats:
    """Each series' mean departure from its moving average, by place in the season.

    It shrinks by the share of it that chance would explain, and is zero for a series of one season or less.
    """
    periods = values.shape[1]
    if season == 1 or periods < season:
        return np.zeros((len(values), season))
    seen = ~np.isnan(values)
    sums, counts = (np.pad(part.cumsum(axis=1), ((0, 0), (1, 0))) for part in (np.nan_to_num(values), seen))
    starts = np.clip(np.arange(periods) - season // 2, 0, periods - season)
    means = ratio(*(total[:, starts + season] - total[:, starts] for total in (sums, counts)))
    departures = np.pad(values - means, ((0, 0), (0, -periods % season)), constant_values=np.nan)
    cycles = departures.reshape(len(values), -1, season).transpose(1, 0, 2)
    profile, repeats = mean_of(cycles), np.sum(~np.isnan(cycles), axis=0)
    noise = ratio(np.nansum((cycles - profile) ** 2, axis=(0, 2)), np.maximum(repeats - 1, 0).sum(axis=1))
    profile -= mean_of(profile.T)[:, None]
    chance = first_known(ratio(noise, mean_of((repeats * profile**2).T)), 0)
    return np.nan_to_num(profile) * (np.maximum(1 - chance, 0) * (counts[:, -1] > season))[:, None]


def _slope(values: Floats) -> Floats:
    """By least squares. Zero for a short series."""
    periods = np.where(np.isnan(values), np.nan, np.arange(values.shape[1])).T
    periods -= mean_of(periods)
    slopes = ratio(mean_of(periods * values.T), mean_of(periods**2))
    return np.where(np.sum(~np.isnan(values), axis=1) >= _FEWEST_VALUES, slopes, 0)
