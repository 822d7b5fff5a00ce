"""The search space for forecasts: `search_spaces/forecasting.toml`, then the user's overrides."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from automl.families import FAMILIES, Path, TrainingSet, Watch
from automl.families.linear import Linear
from automl.problems.forecasting.boosting import ReweightedLightGBM
from automl.problems.forecasting.classical import NAIVE, Classical
from automl.problems.forecasting.evaluation import evaluate
from automl.problems.forecasting.history_step import History
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.statistical import Arima, ExponentialSmoothing
from automl.search.domain import Domain
from automl.search.shipped import built_in
from automl.search.space import FamilySpace, Space, load_space, read_overrides
from automl.settings import Settings
from automl.toolkit import Layer, Toolkit
from automl.validation import Objective

_FEWEST_VALUES_TO_BE_FLEXIBLE = 200
_PLAIN_LAGS = {
    name: Domain(value, (value,))
    for name, value in {"differencing": "last", "rolling": False, "seasonal": False}.items()
}


class Autoregression(Linear):
    """A linear model of the target's own past, shared by all series."""

    name = "autoregression"

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        """A few rows pin down a mean better than a median."""
        labels = data.labels
        if labels.objective == Objective("quantile") and len(labels) < _FEWEST_VALUES_TO_BE_FLEXIBLE:
            data = replace(data, labels=replace(labels, objective=Objective("squared")))
        return super().fit(data, parameters, watch)


def forecasting_space(families: object, overrides: object, plugins: object) -> Space:
    shipped = built_in("forecasting")
    estimated = (Autoregression(), ExponentialSmoothing(), Arima())
    for family in estimated:
        family.space = shipped["families"][family.name]
    layer = Layer((ReweightedLightGBM(), *estimated, *NAIVE), History, shipped["options"], evaluate)
    toolkit = Toolkit.of(plugins, layer)
    chosen = [*shipped["searched"], *(f.name for f in layer.families)] if families is None else families
    space = load_space(chosen, _laid_over(shipped["space"], read_overrides(overrides)), toolkit)
    return replace(space, named=frozenset() if families is None else space.named)


def fitted_to(space: Space, panel: Panel) -> Space:
    """On a short history a flexible model wins validation by chance, so it runs there only if it is named."""
    is_short = np.sum(~np.isnan(panel.target)) < _FEWEST_VALUES_TO_BE_FLEXIBLE
    families = {}
    for name, own in space.families.items():
        if isinstance(space.toolkit.families[name], Classical):
            families[name] = _classical(own, len(panel.keys))
        elif is_short and name == Autoregression.name:
            families[name] = replace(own, features={**own.features, **_PLAIN_LAGS})
        elif not is_short or name not in FAMILIES or name in space.named:
            families[name] = own
    return replace(space, families=families)


def _classical(space: FamilySpace, n_series: int) -> FamilySpace:
    """It reads no features, and can estimate no more series than there are."""
    features = {
        key: replace(d, tuned=False) for key, d in space.features.items() if key not in History.options
    }
    parameters = dict(space.parameters)
    if (domain := parameters.get("series")) and not domain.choices:
        ends: dict[str, Any] = {
            end: min(getattr(domain, end), n_series) for end in ("default", "low", "high")
        }
        parameters["series"] = replace(domain, **ends)
    return FamilySpace(space.name, parameters, features)


def _laid_over(under: object, over: object) -> object:
    if not (isinstance(under, Mapping) and isinstance(over, Mapping)):
        return over
    return {**under, **{key: _laid_over(under.get(key), value) for key, value in over.items()}}
