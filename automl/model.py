"""The public estimator: it checks its arguments and delegates."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from datetime import timedelta
from numbers import Integral
from os import PathLike
from typing import Any, Self

import pandas as pd

from automl.arrays import Array
from automl.data import Roles, Schema, Task, prepare
from automl.errors import AutoMLWarning, InputError, NotFittedError
from automl.predictor import archive
from automl.predictor.result import Result
from automl.report.progress import Progress
from automl.search.budget import Budget
from automl.search.run import Request, run
from automl.search.space import load_space
from automl.search.trial import Status
from automl.validation import parse_metric


@dataclasses.dataclass(eq=False, repr=False)
class AutoModel:
    """Searches features, model families and parameters, then ensembles the best of them.

    Args:
        metric: A name such as "roc_auc", a scikit-learn scorer or metric function, or a `Metric`.
            By default ROC AUC, log loss or RMSE, according to the task.
        target: The column to predict. By default the one called target or label, else the last.
        positive_label: For precision, recall and the like. By default 1, true or yes, else the rarer class.
        task: "binary", "multiclass", "classification" or "regression". By default inferred.
        time_budget: For all of `fit`: seconds, or "90s", "20m", "8h". None with `max_trials`.
        max_trials: With `time_budget=None`, the same seed and worker count give the same model.
        cv: "auto", a fold count, a scheme's name, a scikit-learn splitter or a list of index pairs.
        group: A column whose rows must stay on one side of every split.
        time: A column of dates or numbers. Folds then go forward in time.
        weight: A column of sample weights.
        gap: With `time`, the span left out before each validation block, such as "30d".
        column_types: Per column: "number", "category", "datetime", "text" or "ignore".
        families: The model families to search. By default all.
        space: A TOML file or a dict that overrides the search space.
        n_jobs: How many workers. By default one per core.
        cluster: A Ray address, "auto" for a running cluster, or "local" for a private Ray.
        random_state: Seeds the folds, the sampler and the models.
        verbose: Show decisions and progress on stderr.
    """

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
    column_types: Mapping[Any, str] | None = None
    families: Sequence[str] | None = None
    space: str | PathLike[str] | Mapping[str, Any] | None = None
    n_jobs: int | None = None
    cluster: str | None = None
    random_state: int = 0
    verbose: bool = True

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Search on a frame that holds the target, or on features `X` and a target `y`."""
        request, progress = self._request(), Progress(self.verbose)
        dataset = prepare(X, y, request.roles, sample_weight)
        progress.announce(*dataset.notes)
        for message in dataset.warnings:
            warnings.warn(message, AutoMLWarning, stacklevel=2)
        self._fitted = result = dataclasses.replace(
            run(request, dataset, progress), arguments=self._plain_arguments()
        )
        if failed := [row for row in result.leaderboard if row.status == Status.FAILED]:
            cause = f"{failed[0].name}: {failed[0].error.splitlines()[0]}"
            warnings.warn(
                f"{len(failed)} trials failed; see leaderboard(). {cause}", AutoMLWarning, stacklevel=2
            )
        progress.announce(f"Done in {request.budget.elapsed():.1f} s. {result.summary()}")
        return self

    def predict(self, X: Any) -> Array:
        """The user's own labels, or numbers."""
        return self._result.predictor.predict(X)

    def predict_proba(self, X: Any) -> Array:
        """A column per class, in the order of `classes_`."""
        self._require_classifier("predict_proba", InputError)
        return self._result.predictor.predict_proba(X)

    def leaderboard(self) -> pd.DataFrame:
        """A row per candidate, best first."""
        return pd.DataFrame(map(dataclasses.asdict, self._result.leaderboard))

    def save(self, path: str | PathLike[str]) -> None:
        """Write one versioned file that holds no pickle, atomically."""
        result = self._result
        evidence = dataclasses.replace(result.evidence, withheld=())  # training rows stay out of the file
        archive.save(dataclasses.replace(result, evidence=evidence), path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Open a saved model. No code from the file is run."""
        result = archive.load(path)
        model = cls()
        vars(model).update(result.arguments, metric=result.metric, target=result.predictor.target.name)
        model._fitted = result
        return model

    @property
    def classes_(self) -> Array:
        self._require_classifier("classes_", AttributeError)
        return self._result.predictor.target.classes

    @property
    def cv_score_(self) -> float:
        """The expected score on unseen data, free of the bias from choosing among candidates."""
        return self._result.score

    @property
    def cv_interval_(self) -> tuple[float, float]:
        """The 95% interval of `cv_score_`."""
        return self._result.interval

    @property
    def oof_predictions_(self) -> Array:
        """Out-of-fold probabilities or values, a row per training row. NaN where no fold validated it."""
        return self._result.predictor.presented(self._result.out_of_fold.astype(float))

    @property
    def schema_(self) -> Schema:
        """What was decided about each column."""
        return self._result.predictor.schema

    @property
    def threshold_(self) -> float | None:
        """The positive class's probability from which it is predicted. None unless the task is binary."""
        predictor = self._result.predictor
        if predictor.decision.threshold is None and predictor.target.task is Task.BINARY:
            return 0.5
        return predictor.decision.threshold

    def __repr__(self) -> str:
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        changed = [
            f"{k}={getattr(self, k)!r}" for k, v in defaults.items() if repr(getattr(self, k)) != repr(v)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    @property
    def _result(self) -> Result:
        if not hasattr(self, "_fitted"):
            raise NotFittedError("The model is not fitted yet. Call fit, or AutoModel.load.")
        return self._fitted

    def _require_classifier(self, name: str, error: type[Exception]) -> None:
        if self._result.predictor.target.task is Task.REGRESSION:
            raise error(f"{name} is for classification, and this model was fitted for regression.")

    def _plain_arguments(self) -> dict[str, Any]:
        """What a loaded model needs to validate in the same way. Where to run is left to whoever loads it."""
        names = (
            "positive_label",
            "task",
            "time_budget",
            "max_trials",
            "cv",
            "group",
            "time",
            "weight",
            "gap",
        )
        values = {name: getattr(self, name) for name in (*names, "random_state")}
        if isinstance(self.gap, timedelta):
            values["gap"] = f"{self.gap.total_seconds():.0f}s"
        return {name: v for name, v in values.items() if v is None or isinstance(v, str | int | float)}

    def _request(self) -> Request:
        budget = Budget.start(self.time_budget, self.max_trials)
        if not isinstance(self.random_state, Integral) or self.random_state < 0:
            raise InputError(f"random_state must be a whole number from 0 up, not {self.random_state!r}.")
        metric = parse_metric(self.metric)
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
        )
        space = load_space(self.families, self.space)
        seed = int(self.random_state)
        return Request(metric, roles, space, budget, self.cv, self.gap, seed, self.cluster, self.n_jobs)


@dataclasses.dataclass(eq=False, repr=False)
class AutoClassifier(AutoModel):
    """`AutoModel` for classification."""

    task: str = dataclasses.field(default="classification", init=False)


@dataclasses.dataclass(eq=False, repr=False)
class AutoRegressor(AutoModel):
    """`AutoModel` for regression."""

    task: str = dataclasses.field(default="regression", init=False)
