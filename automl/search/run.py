"""One call of `fit`, from checked arguments to the result."""

import traceback
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from automl.data import Dataset, Roles, Task
from automl.errors import AutoMLWarning
from automl.features import Traits
from automl.labels import Labels
from automl.predictor.result import Result
from automl.problem import Problem
from automl.search.budget import Budget
from automl.search.conclusion import conclude
from automl.search.driver import Search
from automl.search.planning import automatic_folds
from automl.search.relevance import narrowed
from automl.search.space import Space
from automl.search.standings import Standings
from automl.validation import MetricRequest, Scorer, make_folds
from automl.workers import start_workers

_PRELOADED = ("lightgbm", "automl.search.evaluation")


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    metric: MetricRequest
    roles: Roles
    space: Space
    budget: Budget
    cv: Any = "auto"
    gap: object = None
    seed: int = 0
    cluster: str | None = None
    n_jobs: int | None = None


class Observer(Protocol):
    def announce(self, *messages: str) -> None: ...

    def watching(
        self, budget: Budget, metric: str
    ) -> AbstractContextManager[Callable[[Standings], None]]: ...


def run(request: Request, dataset: Dataset, progress: Observer) -> Result:
    scorer = bind_metric(request, dataset)
    progress.announce(*scorer.notes)
    # The workers have every core, so the driver keeps to one thread.
    with threadpool_limits(1):
        with start_workers(request.cluster, request.n_jobs, _PRELOADED) as workers:
            problem, traits = pose(request, dataset, scorer, workers.size)
            progress.announce(
                f"Searching for the best {scorer.name}: {problem.folds.name}, {workers.size} workers."
            )
            search = Search(
                problem, traits, narrowed(request.space, traits, scorer.objective), request.budget, workers
            )
            try:
                with progress.watching(request.budget, scorer.name) as show:
                    search.run(show)
            except (KeyboardInterrupt, Exception) as error:
                if not search.standings.has_model:
                    raise
                cause = traceback.format_exc() if isinstance(error, Exception) else "It was interrupted."
                message = f"The search ended early; keeping the best ensemble so far. {cause}"
                warnings.warn(message, AutoMLWarning, stacklevel=3)
        return conclude(dataset, problem, traits, search.standings, search.stack, search.growth.gain)


def bind_metric(request: Request, dataset: Dataset) -> Scorer:
    return request.metric.bind(
        dataset.target, dataset.y, dataset.weight, request.roles.positive_label is not None
    )


def pose(request: Request, dataset: Dataset, scorer: Scorer, n_workers: int) -> tuple[Problem, Traits]:
    target = dataset.target
    y = scorer.objective.to_model_scale(dataset.y) if target.task is Task.REGRESSION else dataset.y
    labels = Labels(y, dataset.weight, target.task, target.n_outputs, scorer.objective)
    traits = Traits.of(dataset.table, labels)
    folds = make_folds(
        request.cv,
        dataset.y,
        target.task,
        dataset.groups,
        dataset.times,
        dataset.time_is_date,
        request.gap,
        request.seed,
        *automatic_folds(traits, request.budget.seconds * n_workers),
        features=dataset.table.numbers,
        kept_rows=dataset.kept_rows,
        frame_rows=dataset.frame_rows,
    )
    return Problem(dataset.table, labels, folds, scorer, request.seed), traits
