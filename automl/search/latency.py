"""Keeps the ensemble within `max_latency_ms`."""

import math
import time
from collections.abc import Sequence
from statistics import median
from typing import Self

import numpy as np
import pandas as pd

from automl.data import Schema, Table
from automl.ensemble.blending import CostLimit, Entry
from automl.ensemble.thinning import by_cost, thinned
from automl.errors import InputError
from automl.families.prior import Constant
from automl.features import Pipeline
from automl.predictor.latency import row_milliseconds
from automl.predictor.members import Ensemble, Fitted
from automl.predictor.output import Output
from automl.search.case import Case
from automl.search.evaluation import alone
from automl.search.trial import Trial

_LEAST_COST = 0.005
# Timings vary, and the user's row may cost more to type than ours.
_MARGIN = 0.85
_TYPING_RUNS = 9


class Stopwatch:
    """Measures on this machine, and remembers what one model of each trial costs."""

    def __init__(self, case: Case) -> None:
        self._table: Table = case.dataset.table
        self._typing = _typing_milliseconds(case.dataset.schema)
        constant = Constant(np.zeros(case.dataset.target.n_outputs))
        self._floor = row_milliseconds(alone(Fitted(Pipeline(()), constant, Output("identity"))), self._table)
        self.overhead = self._typing + self._floor
        """What any model's row costs."""
        self._costs: dict[int, float] = {}
        self._by_family: dict[str, list[float]] = {}

    def note(self, trial: Trial, milliseconds: float) -> float:
        cost = self._costs[trial.number] = max(milliseconds - self._floor, _LEAST_COST)
        self._by_family.setdefault(trial.candidate.family, []).append(cost)
        return cost

    def time(self, trial: Trial) -> None:
        if (fits := (*trial.fits, *trial.fold_fits.values())) and trial.number not in self._costs:
            self.note(trial, row_milliseconds(alone(fits[0]), self._table))

    def cost(self, entry: Entry) -> float:
        """A candidate without models has a say only in the honest estimate, where a guess will do."""
        if entry.number in self._costs:
            return self._costs[entry.number]
        return median(self._by_family.get(entry.family, [math.inf]))

    def milliseconds(self, ensemble: Ensemble) -> float:
        """For one row of a frame, through `predict`."""
        return self._typing + row_milliseconds(ensemble, self._table)


class LatencyLimit:
    def __init__(self, stopwatch: Stopwatch, milliseconds: float) -> None:
        self.stopwatch, self.milliseconds = stopwatch, milliseconds
        self.target = _MARGIN * milliseconds
        if self.target <= stopwatch.overhead:
            raise InputError(
                f"max_latency_ms={milliseconds:g} is too low: reading one row of this table and answering "
                f"takes {self.enough_for(stopwatch.overhead):.2g} ms here, before any model."
            )
        self.allowance = self.target - stopwatch.overhead
        """For the models. It shrinks if the whole proves slower than its parts."""

    @classmethod
    def of(cls, case: Case, milliseconds: float) -> Self | None:
        return cls(Stopwatch(case), milliseconds) if milliseconds < math.inf else None

    @staticmethod
    def enough_for(milliseconds: float) -> float:
        return milliseconds / _MARGIN

    @property
    def on_selection(self) -> CostLimit:
        return CostLimit(self.stopwatch.cost, self.allowance)

    def admits(self, trial: Trial, milliseconds: float | None) -> bool:
        """Whether one of its models alone is quick enough, as far as is known."""
        return milliseconds is None or self.stopwatch.note(trial, milliseconds) <= self.allowance

    def thinned(self, ensemble: Ensemble, entries: Sequence[Entry]) -> Ensemble:
        costs = np.array([self.stopwatch.cost(entry) for entry in entries])
        return thinned(ensemble, by_cost(ensemble, costs, self.allowance))

    def holds(self, ensemble: Ensemble) -> bool:
        """Measure it. If it is too slow, the next selection is allowed less."""
        measured = self.stopwatch.milliseconds(ensemble)
        if measured > (self.target + self.milliseconds) / 2:
            self.allowance *= min(0.9, (self.target / measured) ** 1.5)
            return False
        return True


def _typing_milliseconds(schema: Schema) -> float:
    values = {"number": 1.0, "datetime": pd.Timestamp(0), "text": "some words"}
    row = pd.DataFrame([{c.name: values.get(c.kind, next(iter(c.levels), "")) for c in schema}])
    seconds = []
    for _ in range(_TYPING_RUNS):
        started = time.thread_time()
        schema.encode(row)
        seconds.append(time.thread_time() - started)
    return 1000 * median(seconds)
