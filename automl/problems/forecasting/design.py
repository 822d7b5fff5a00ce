"""What is decided about the features once, from the training data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats
from automl.problems.forecasting.layout import Layout
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Rows, mean_of
from automl.storable import storable

_SHORT_WINDOW, _LONGEST_SHORT_WINDOW = 4, 24


@storable("forecast_design")
@dataclass(frozen=True)
class Design:
    layout: Layout
    horizon: int
    seasons: tuple[int, ...]
    log_scale: bool
    """Whether the metric has models work on log1p of the target."""
    usual_level: float
    """Stands in for a series that has no history."""
    usual_size: float
    static: tuple[str, ...]
    """The columns that never changed within a series."""
    covers_years: bool
    """Otherwise the day of the year would only tell the training rows apart."""

    @classmethod
    def of(
        cls, layout: Layout, panel: Panel, horizon: int, seasons: tuple[int, ...], log_scale: bool
    ) -> Self:
        # Only periods that no fold validates have a say in the usual values.
        early = _on_scale(panel.target[:, : panel.end // 2 + 1], log_scale).T
        levels, sizes = mean_of(early), mean_of(np.abs(early))
        first, last = layout.clock.times(panel.start + np.array([0, panel.end]))
        return cls(
            layout,
            horizon,
            seasons,
            log_scale,
            float(np.median(levels[sizes > 0])) if (sizes > 0).any() else 0.0,
            float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 1.0,
            tuple(name for name, values in panel.columns.items() if _is_static(values)),
            layout.time.kind == "datetime" and (last - first).days > 450,
        )

    def scaled(self, target: Floats) -> Floats:
        return _on_scale(target, self.log_scale)

    def floors(self, panel: Panel, rows: Rows) -> Floats:
        """Zero for each forecast that has no negative value up to its origin."""
        return np.where((rows.origins < panel.first_negative) | self.log_scale, 0, -np.inf)

    @property
    def window(self) -> int:
        """The periods that give a series' current level: the first season, unless it is a lone, long one."""
        short = [season for season in self.seasons if season <= _LONGEST_SHORT_WINDOW or self.seasons[1:]]
        return short[0] if short else _SHORT_WINDOW


def _on_scale(target: Floats, log_scale: bool) -> Floats:
    return np.log1p(np.maximum(target, 0)) if log_scale else target


def _is_static(values: Floats) -> bool:
    return not np.any(np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1))
