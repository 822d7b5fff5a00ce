"""The first step of every recipe: it chooses among the features, and puts all series on one footing."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints, Prediction
from automl.data import Table
from automl.features import Step, Supervision, Traits
from automl.features.base import with_categories
from automl.labels import Labels
from automl.problems.forecasting.target_features import LEVEL_GROUPS, MOST_LAGS
from automl.problems.forecasting.windows import Windows, as_windows
from automl.settings import Settings
from automl.storable import storable

_SWITCHES = ("rolling", "seasonal", "calendar", "known_changes", "lagged_columns", "peers", "series_keys")
_GOES_WITH = {
    **dict.fromkeys(("baseline/mean", "state", "zeros"), "rolling"),
    **dict.fromkeys(("baseline/seasonal", "baseline/carried"), "seasonal"),
}
_LARGEST_FEATURE = 100
# A quantile ignores how far out an outlier lies, so there a tight bound costs nothing.
_LARGEST_FOR_QUANTILES, _LARGEST_TARGET = 20, 1000


@dataclass(frozen=True)
class Anchor:
    """A model forecasts `(target - baseline) / scale`, where both come from the row's own past."""

    baseline: Floats
    scale: Floats
    floor: Floats

    @classmethod
    def of(cls, table: Windows, differencing: str, series_scale: str) -> Self:
        baseline = np.zeros(len(table))
        if differencing != "none":
            name = f"baseline/{differencing}"  # without a season, the seasonal ones are the mean
            column = table.number_names.index(name if name in table.number_names else "baseline/mean")
            baseline = table.last + table.numbers[:, column] * table.size
        scale = table.spread if series_scale == "spread" and differencing != "none" else table.size
        if series_scale == "none":
            scale = np.full(len(table), table.design.usual_size)
        return cls(baseline, scale, table.floor)

    def take(self, rows: Ints) -> Self:
        return replace(self, baseline=self.baseline[rows], scale=self.scale[rows], floor=self.floor[rows])

    def relative(self, labels: Labels) -> Labels:
        """Weighted so that their loss is still the metric's loss on the original scale."""
        objective = labels.objective
        weight = self.scale / np.abs(labels.y) if objective.relative else self.scale / self.scale.max()
        most = _LARGEST_FOR_QUANTILES if objective.loss == "quantile" else _LARGEST_TARGET
        y = (labels.y - self.baseline) / self.scale
        return replace(
            labels,
            y=y if np.ptp(self.scale) == 0 else np.clip(y, -most, most),
            weight=np.maximum(weight**2 if objective.loss == "squared" else weight, 1e-12),
            objective=replace(objective, relative=False),
        )

    def restore(self, prediction: Prediction) -> Prediction:
        return np.maximum(self.baseline[:, None] + self.scale[:, None] * prediction, self.floor[:, None])


@storable("forecast_history")
@dataclass(frozen=True)
class History(Step):
    options = ("differencing", "series_scale", "lags", *_SWITCHES, "by_step")

    differencing: str
    series_scale: str
    levels: Ints
    """The chosen columns that are measured against the anchor."""
    others: Ints
    categories: Ints
    by_step: bool
    """Also give each level times the step's logarithm, so that a linear model can vary with the step."""

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        table = as_windows(table)

        def chosen(name: str) -> bool:
            group, _, detail = name.partition("/")
            if group == "lags":
                return int(detail) <= recipe["lags"]
            switch = _GOES_WITH.get(name, _GOES_WITH.get(group, group))
            return switch not in _SWITCHES or recipe[switch]

        groups = {j: name.partition("/")[0] for j, name in enumerate(table.number_names) if chosen(name)}
        return cls(
            recipe["differencing"],
            recipe["series_scale"],
            np.array([j for j, group in groups.items() if group in LEVEL_GROUPS]),
            np.array([j for j, group in groups.items() if group not in LEVEL_GROUPS]),
            np.flatnonzero([chosen(name) for name in table.category_names]),
            recipe["by_step"] and table.design.horizon > 1,
        ).applied_to(table)

    def anchor(self, table: Windows) -> Anchor:
        return Anchor.of(table, self.differencing, self.series_scale)

    def transform(self, table: Table) -> Table:
        table = as_windows(table)
        anchor, levels = self.anchor(table), table.numbers[:, self.levels]
        levels *= (table.size / anchor.scale).astype(np.float32)[:, None]
        levels += ((table.last - anchor.baseline) / anchor.scale).astype(np.float32)[:, None]
        if self.series_scale != "none":
            np.clip(levels, -_LARGEST_FEATURE, _LARGEST_FEATURE, out=levels)
        blocks = [levels, table.numbers[:, self.others]]
        if self.by_step:
            nearness = 1 - np.log(table.rows.steps) / np.log(table.design.horizon)
            blocks.append(levels * nearness.astype(np.float32)[:, None])
        return with_categories(replace(table.plain(), numbers=np.hstack(blocks)), self.categories)

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return 2 * MOST_LAGS * recipe.get("by_step", False)

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return 1e-8 * traits.rows * traits.columns * ("lags" in recipe)
