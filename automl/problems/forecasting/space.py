"""The search space for forecasts: `search_spaces/forecasting.toml`, then the user's overrides."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from automl.families.linear import Linear
from automl.problems.forecasting.boosting import ReweightedLightGBM
from automl.problems.forecasting.classical import NAIVE, Classical
from automl.problems.forecasting.evaluation import evaluate
from automl.problems.forecasting.history_step import History
from automl.problems.forecasting.statistical import Arima, ExponentialSmoothing
from automl.search.shipped import built_in
from automl.search.space import Space, load_space, read_overrides
from automl.toolkit import Layer, Toolkit


class Autoregression(Linear):
    """A linear model of the target's own past, shared by all series."""

    name = "autoregression"


def forecasting_space(families: object, overrides: object, plugins: object) -> Space:
    shipped = built_in("forecasting")
    estimated = (Autoregression(), ExponentialSmoothing(), Arima())
    for family in estimated:
        family.space = shipped["families"][family.name]
    layer = Layer((ReweightedLightGBM(), *estimated, *NAIVE), History, shipped["options"], evaluate)
    toolkit = Toolkit.of(plugins, layer)
    chosen = [*shipped["searched"], *(f.name for f in layer.families)] if families is None else families
    space = load_space(chosen, _laid_over(shipped["space"], read_overrides(overrides)), toolkit)
    # A classical family reads no features, so there are none to search.
    spaces = {
        name: replace(
            own,
            features={k: replace(d, tuned=False) for k, d in own.features.items() if k not in layer.options},
        )
        if isinstance(toolkit.families[name], Classical)
        else own
        for name, own in space.families.items()
    }
    return replace(space, families=spaces)


def with_series(space: Space, count: int) -> Space:
    """No more series can be estimated than there are, and plans must know that."""

    def bounded(name: str) -> Any:
        own = space.families[name]
        domain = own.parameters.get("series") if isinstance(space.toolkit.families[name], Classical) else None
        if not domain or domain.choices:
            return own
        domain = replace(
            domain,
            default=min(domain.default, count),
            low=min(domain.low, count),
            high=min(domain.high, count),
        )
        return replace(own, parameters={**own.parameters, "series": domain})

    return replace(space, families={name: bounded(name) for name in space.families})


def _laid_over(under: object, over: object) -> object:
    if not (isinstance(under, Mapping) and isinstance(over, Mapping)):
        return over
    return {**under, **{key: _laid_over(under.get(key), value) for key, value in over.items()}}
