"""What the user asked for, and the problem that it poses on their data."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from automl.arrays import Floats
from automl.data import Dataset, Roles, Task
from automl.errors import InputError
from automl.features import Traits
from automl.labels import Labels
from automl.predictor.result import LeaderboardRow
from automl.problem import Problem
from automl.search.budget import Budget
from automl.search.file_stream import FileStream
from automl.search.space import Space
from automl.settings import Settings
from automl.toolkit import Toolkit
from automl.validation import Folds, MetricRequest, Scorer, make_folds
from automl.workers import Workers, runs_locally, start_workers

_PRELOADED = ("lightgbm", "automl.search.evaluation")


@dataclass(frozen=True)
class Request:
    metric: MetricRequest
    roles: Roles
    space: Space
    budget: Budget
    cv: Any = "auto"
    gap: object = None
    seed: int = 0
    cluster: str | None = None
    n_jobs: int | None = None
    run_dir: Path | None = None
    max_disk: int | None = None
    max_latency_ms: float = math.inf
    warm_start: tuple[LeaderboardRow, ...] = ()
    callback: Callable[[dict[str, Any]], object] | None = None
    arguments: Settings = field(default_factory=dict)
    """To be stored with the result."""
    stream: FileStream | None = None

    def workers(self) -> Workers:
        workers = start_workers(self.cluster, self.n_jobs, _PRELOADED)
        return self.stream.beside(workers) if self.stream else workers

    def planned_workers(self, workers: Workers) -> int:
        """A cluster may still be growing towards `n_jobs`."""
        return max(self.n_jobs or 1, workers.size)

    def head_start(self) -> AbstractContextManager[Workers | None]:
        """Local workers import their libraries while the data is typed. Ray would hold up its errors."""
        return self.workers() if runs_locally(self.cluster) else nullcontext()


@dataclass(frozen=True)
class Draft:
    """A problem that lacks only its folds, whose number may depend on the workers."""

    dataset: Dataset
    scorer: Scorer

    @classmethod
    def of(cls, request: Request, dataset: Dataset) -> Self:
        explicit_positive = request.roles.positive_label is not None
        scorer = request.metric.bind(
            dataset.target, dataset.y, dataset.weight, explicit_positive, dataset.groups
        )
        draft, toolkit = cls(dataset, scorer), request.space.toolkit
        toolkit.check(draft.labels)
        if request.roles.segment is not None and draft.labels.is_relevance:
            raise InputError("segment= does not apply to ranking within queries. Leave it out.")
        for name in sorted(request.space.named):
            if cause := toolkit.families[name].refusal(draft.labels):
                raise InputError(f"The family {name!r} cannot be used: {cause}.")
        return draft

    @cached_property
    def labels(self) -> Labels:
        dataset, target, objective = self.dataset, self.dataset.target, self.scorer.objective
        y = objective.to_model_scale(dataset.y) if target.task is Task.REGRESSION else dataset.y
        labels = Labels(y, dataset.weight, target.task, target.n_outputs, objective)
        if self.scorer.ranking and dataset.groups is not None:
            return replace(labels, queries=dataset.groups, gains=self.scorer.ranking.gains(dataset.y))
        return labels

    @cached_property
    def traits(self) -> Traits:
        labels = self.labels
        queries = int(labels.queries.max()) + 1 if labels.queries is not None and labels.is_relevance else 0
        return replace(
            Traits.of(self.dataset.table, labels),
            forward=self.dataset.times is not None,
            queries=queries,
            streamed_rows=self.dataset.streamed_rows,
        )

    @property
    def times(self) -> Floats | None:
        """A query happens when its last row does, so that no fold divides it."""
        times, queries = self.dataset.times, self.labels.queries
        if times is None or queries is None:
            return times
        latest = np.full(queries.max() + 1, -np.inf)
        np.maximum.at(latest, queries, times)
        return latest[queries]

    def posed(self, request: Request, automatic: tuple[int, int]) -> "Case":
        """`automatic` is the folds and repeats for cv="auto"."""
        dataset = self.dataset
        folds = make_folds(
            request.cv,
            dataset.y,
            dataset.target.task,
            dataset.groups,
            self.times,
            dataset.time_is_date,
            request.gap,
            request.seed,
            *automatic,
            features=dataset.table.numbers,
            kept_rows=dataset.kept_rows,
            frame_rows=dataset.frame_rows,
        )
        return self.on(folds, request.seed, request.space.toolkit, request.arguments)

    def on(self, folds: Folds, seed: int, toolkit: Toolkit, arguments: Settings) -> "Case":
        problem = Problem(self.dataset.table, self.labels, folds, self.scorer, seed, toolkit)
        return Case(self.dataset, problem, self.traits, arguments)


@dataclass(frozen=True)
class Case:
    dataset: Dataset
    problem: Problem
    traits: Traits
    arguments: Settings
