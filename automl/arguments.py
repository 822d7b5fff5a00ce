"""The arguments of `AutoModel`, and their checks."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from numbers import Integral, Real
from os import PathLike
from typing import Any, Literal

import numpy as np

from automl.data import Roles
from automl.errors import InputError
from automl.parameters import Parameters
from automl.search.budget import Budget
from automl.search.case import Request
from automl.search.space import load_space
from automl.toolkit import Toolkit
from automl.validation import parse_metric

# What a loaded model needs to validate in the same way. Where to run is left to whoever loads it.
_STORED = (
    "metric",
    "positive_label",
    "task",
    "time_budget",
    "max_trials",
    "cv",
    "group",
    "time",
    "weight",
    "gap",
    "segment",
    "max_latency_ms",
    "random_state",
)


@dataclasses.dataclass(eq=False, repr=False)
class Arguments(Parameters):
    metric: Any = None
    _: dataclasses.KW_ONLY
    target: str | int | None = None
    positive_label: object = None
    task: str | None = None
    time_budget: float | str | None = 60
    max_trials: int | None = None
    cv: Any = "auto"
    group: str | int | None = None
    time: str | int | None = None
    weight: str | int | None = None
    gap: object = None
    segment: str | int | None = None
    column_types: Mapping[Any, str] | None = None
    families: Sequence[str] | None = None
    space: str | PathLike[str] | Mapping[str, Any] | None = None
    plugins: Sequence[Any] | None = None
    stream: bool | None = None
    sample_rows: int | None = None
    n_jobs: int | None = None
    cluster: str | None = None
    run_dir: str | PathLike[str] | Literal[False] | None = None
    max_disk: float | str | None = None
    warm_start: Any = None
    max_latency_ms: float | None = None
    callback: Callable[[dict[str, Any]], object] | None = None
    random_state: int = 0
    verbose: bool = True

    def _request(self) -> Request:
        """Without the run folder and the warm start, which only a search uses."""
        budget = Budget.start(self.time_budget, self.max_trials)
        if not isinstance(self.random_state, Integral) or self.random_state < 0:
            raise InputError(f"random_state must be a whole number from 0 up, not {self.random_state!r}.")
        latency = math.inf if self.max_latency_ms is None else self.max_latency_ms
        if not isinstance(latency, Real) or not latency > 0:
            raise InputError(f"max_latency_ms must be milliseconds above 0, not {latency!r}.")
        if not (self.callback is None or callable(self.callback)):
            raise InputError(f"callback must be a function of one result, not {self.callback!r}.")
        metric = parse_metric(self.metric, self.task)
        roles = Roles(
            target=self.target,
            task=self.task,
            metric_task=metric.task,
            metric_name=metric.name,
            positive_label=self.positive_label,
            group=self.group,
            time=self.time,
            weight=self.weight,
            column_types=self.column_types,
            segment=self.segment,
        )
        space = load_space(self.families, self.space, Toolkit.of(self.plugins))
        if self.segment is not None and "segmented" not in space.families:
            raise InputError("segment= needs the family 'segmented'. Add it to families.")
        return Request(
            metric,
            roles,
            space,
            budget,
            self.cv,
            self.gap,
            int(self.random_state),
            self.cluster,
            self.n_jobs,
            max_latency_ms=float(latency),
            callback=self.callback,
            arguments=self._plain_values(),
        )

    def _plain_values(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in _STORED}
        values = {name: v.item() if isinstance(v, np.generic) else v for name, v in values.items()}
        if isinstance(self.gap, timedelta):
            values["gap"] = f"{self.gap.total_seconds():.0f}s"
        return {name: v for name, v in values.items() if v is None or isinstance(v, str | int | float)}
