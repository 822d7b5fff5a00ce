"""Guesses what a candidate will cost, and fits it to the time and memory that it may have."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, replace
from statistics import median

from automl.families import Shape
from automl.features import Traits
from automl.search.candidate import Candidate
from automl.search.evaluation import FoldResult
from automl.search.space import Space

_JOB_OVERHEAD = 0.004
_WORKER_BYTES = 900 * 2**20
_WORKER_BYTES_BESIDE_A_STREAM = 250 * 2**20
_FEATURE_COPIES = 4
_USEFUL_ROWS = 20_000
_FEWEST_ROWS = 200
_BASELINE_ROWS = 100_000
_RECENT_DESCENTS = 100


@dataclass(frozen=True)
class Plan:
    candidate: Candidate
    rows: int
    """Training rows per fold."""
    sampled: bool
    seconds: float
    """Per fold. An upper bound, since a fit may converge early."""
    memory: int = 0
    """A guess at one job's bytes."""


def automatic_folds(traits: Traits, worker_seconds: float) -> tuple[int, int]:
    """Folds and repeats for cv="auto". One fold means a holdout."""
    quick_booster = 0.02 + 3e-7 * traits.rows * (traits.columns + 20) * traits.outputs
    fits = worker_seconds / quick_booster
    if traits.rows > 500_000 or fits < 5 or traits.streamed_rows:
        return 1, 1
    if fits < 25:
        return (1 if traits.rows > 100_000 else 3), 1
    if traits.rows > 5000 or fits < 800 or fits == math.inf:
        return 5, 1
    return 8, int(min(1 + fits // 12_000, 3))


class _Speed:
    """Measured seconds per declared second, with recent jobs counting most."""

    def __init__(self) -> None:
        self._measured = self._declared = 0.3

    def observe(self, measured: float, declared: float) -> None:
        self._measured = 0.8 * self._measured + measured
        self._declared = 0.8 * self._declared + declared

    @property
    def ratio(self) -> float:
        return self._measured / self._declared


class Planner:
    def __init__(self, space: Space, traits: Traits, training_rows: int) -> None:
        self._space, self._traits, self._rows = space, traits, training_rows
        self._families = space.toolkit.families
        self._speeds: defaultdict[str, _Speed] = defaultdict(_Speed)
        self._descents: deque[float] = deque(maxlen=_RECENT_DESCENTS)

    def plan(self, candidate: Candidate, seconds: float, *, insist: bool = False) -> Plan | None:
        """Within `seconds` a fold: by cheaper parameters, then by a sample of rows. None if neither does."""
        rows = min(self._rows, self._rows_in_memory(candidate))
        if not self._families[candidate.family].learns:
            rows = min(rows, _BASELINE_ROWS)
        fewest = _FEWEST_ROWS if insist else min(rows / 2, _USEFUL_ROWS)
        while (plan := self._plan_on(candidate, rows, seconds)).seconds > 1.1 * seconds:
            if (rows := int(rows * 0.75)) < fewest:
                return plan if insist else None
        return plan

    def observe(self, plan: Plan, result: FoldResult) -> None:
        family, parameters = self._families[plan.candidate.family], plan.candidate.parameters
        declared = family.cost(self._shape(plan.candidate, plan.rows), parameters)
        declared *= family.progress(parameters, result.curve.positions[-1])
        self._speeds[family.name].observe(result.training_seconds, declared + _JOB_OVERHEAD)

    def observe_best(self, candidate: Candidate, position: int) -> None:
        if descent := self._families[candidate.family].descent(candidate.parameters, position):
            self._descents.append(descent)

    def _plan_on(self, candidate: Candidate, rows: int, seconds: float) -> Plan:
        family, shape = self._families[candidate.family], self._shape(candidate, rows)
        ratio = self._speeds[family.name].ratio
        traits = replace(self._traits, rows=rows)
        preparing = _JOB_OVERHEAD + 3e-9 * rows * shape.columns
        preparing += sum(step.cost(traits, candidate.recipe) for step in self._space.toolkit.steps)
        if seconds < math.inf:
            parameters = family.economise(shape, candidate.parameters, max(seconds - preparing, 0) / ratio)
            candidate = self._space.families[family.name].candidate(
                parameters, candidate.recipe, candidate.name
            )
        seconds = preparing + ratio * family.cost(shape, candidate.parameters)
        return Plan(candidate, rows, rows < self._rows, seconds, int(rows * self._row_bytes(candidate)))

    def _shape(self, candidate: Candidate, rows: int) -> Shape:
        columns = self._traits.columns + sum(
            step.added_columns(self._traits, candidate.recipe) for step in self._space.toolkit.steps
        )
        keys = self._families[candidate.family].keys(self._traits.keys, candidate.parameters)
        shape = Shape(rows, columns, self._traits.outputs, ids=sum(key.distinct for key in keys))
        return replace(shape, descent=median(self._descents)) if self._descents else shape

    def _rows_in_memory(self, candidate: Candidate) -> int:
        """A worker may hold a few times the table, which is enough for any light family on plain columns."""
        least = _WORKER_BYTES_BESIDE_A_STREAM if self._traits.streamed_rows else _WORKER_BYTES
        available = max(least, 2.3 * 4 * self._traits.rows * self._traits.columns)
        return int(available / self._row_bytes(candidate))

    def _row_bytes(self, candidate: Candidate) -> float:
        traits, columns = self._traits, self._shape(candidate, self._rows).columns
        plain = columns == traits.columns and candidate.recipe["scale"] == "none"
        copies = self._families[candidate.family].copies + (0 if plain else _FEATURE_COPIES)
        return 4 * copies * (columns + 10 * traits.outputs)
