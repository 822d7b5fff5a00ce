"""The arguments of `AutoForecaster`, and their checks."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from os import PathLike
from typing import Any, Literal

import pandas as pd

from automl.arguments import Arguments
from automl.errors import InputError
from automl.parameters import Parameters
from automl.problems.forecasting.posing import Question
from automl.problems.forecasting.space import forecasting_space
from automl.search.case import Request

_SHARED = (
    "target",
    "time",
    "time_budget",
    "max_trials",
    "column_types",
    "n_jobs",
    "cluster",
    "callback",
    "random_state",
)


@dataclasses.dataclass(eq=False, repr=False)
class ForecastArguments(Parameters):
    metric: Any = "mae"
    _: dataclasses.KW_ONLY
    target: str | int | None = None
    time: str | int | None = None
    series: str | int | Sequence[str | int] | None = None
    horizon: int | None = None
    known: str | int | Sequence[str | int] | None = None
    season: int | Sequence[int] | None = None
    time_budget: float | str | None = 60
    max_trials: int | None = None
    cv: int | str = "auto"
    column_types: Mapping[Any, str] | None = None
    families: Sequence[str] | None = None
    space: str | PathLike[str] | Mapping[str, Any] | None = None
    plugins: Sequence[Any] | None = None
    n_jobs: int | None = None
    cluster: str | None = None
    run_dir: str | PathLike[str] | Literal[False] | None = None
    max_disk: float | str | None = None
    warm_start: Any = None
    callback: Callable[[dict[str, Any]], object] | None = None
    random_state: int = 0
    verbose: bool = True

    def _question(self) -> Question:
        if self.horizon is None:
            raise InputError("Say how many periods ahead to forecast, as in horizon=14.")
        seasons = None if self.season is None else [whole("season", n, 1) for n in _listed(self.season)]
        return Question(
            whole("horizon", self.horizon, 1),
            _listed(self.series),
            _listed(self.known),
            seasons and [season for season in seasons if season > 1],
            None if self.cv == "auto" else whole("cv", self.cv, 1),
        )

    def _request(self) -> Request:
        """Without the run folder and the warm start, which only a search uses."""
        shared = {name: getattr(self, name) for name in _SHARED}
        request, question = Arguments(self.metric or "mae", **shared)._request(), self._question()
        if request.metric.task == "ranking":
            raise InputError(
                f"A forecast is judged by its error, as in 'mae', not by {request.metric.name!r}."
            )
        stored = {name: value for name, value in request.arguments.items() if name in self.get_params()}
        stored |= {
            "horizon": question.horizon,
            "series": tuple(map(str, question.series)),
            "known": tuple(map(str, question.known)),
            "season": None if question.seasons is None else tuple(question.seasons),
            "cv": question.folds or "auto",
        }
        space = forecasting_space(self.families, self.space, self.plugins)
        return dataclasses.replace(request, space=space, arguments=stored)


def whole(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


def _listed(value: Any) -> tuple[Any, ...]:
    return () if value is None else tuple(value) if pd.api.types.is_list_like(value) else (value,)
