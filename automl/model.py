"""The public estimator: it checks its arguments and delegates."""

import copy
import warnings
from collections.abc import Collection
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from automl.arguments import Arguments
from automl.data import Dataset
from automl.data.files.table_file import as_file
from automl.errors import AutoMLWarning, InputError, ModelFileError
from automl.fitted import FittedModel
from automl.predictor import archive
from automl.predictor.result import LeaderboardRow, Result
from automl.problems.related.preparation import Joining, prepare_refit
from automl.problems.related.schema import JoinedSchema
from automl.problems.streaming.choice import with_stream
from automl.report.progress import Progress
from automl.search import compaction, retraining
from automl.search.case import Draft, Request
from automl.search.materials import InFolder, Materials
from automl.search.reselection import Reselection
from automl.search.run import run
from automl.store.place import disk_bytes, run_folder_path
from automl.store.reading import best_so_far, is_forecaster


class AutoModel(Arguments, FittedModel):
    """Searches features, model families and parameters, then ensembles the best of them.

    Args:
        metric: A name such as "roc_auc", a scikit-learn scorer or metric function, or a `Metric`.
            By default ROC AUC, log loss or RMSE, according to the task.
        target: The column to predict. By default the one called target or label, else the last.
        positive_label: For precision, recall and the like. By default 1, true or yes, else the rarer class.
        task: "binary", "multiclass", "classification", "regression" or "ranking". By default inferred.
        time_budget: For all of `fit`: seconds, or "90s", "20m", "8h". None with `max_trials`.
        max_trials: With `time_budget=None`, the same seed and worker count give the same model.
        cv: "auto", a fold count, a scheme's name, a scikit-learn splitter or a list of index pairs.
        group: A column whose rows must stay on one side of every split. Under a ranking metric, the query.
        time: A column of dates or numbers. Folds then go forward in time.
        weight: A column of sample weights.
        gap: With `time`, the span left out before each validation block, such as "30d".
        segment: A column, such as a shop or a station, whose values may each deserve their own model.
        column_types: Per column: "number", "category", "datetime", "text" or "ignore".
        families: The model families to search. By default all.
        space: A TOML file or a dict that overrides the search space.
        plugins: Your own scikit-learn estimators, families and feature steps, to search too.
        stream: Whether to read a file in parts. By default, if it is too large for the free memory.
        sample_rows: How many rows of a streamed file are kept in memory. By default ten million cells.
        n_jobs: How many workers. By default one per core.
        cluster: A Ray address, "auto" for a running cluster, or "local" for a private Ray.
        run_dir: A folder that makes the run durable; fitting again continues it. A budget over
            ten minutes gets a new one by default, unless this is False.
        max_disk: A bound on the run folder, in bytes or like "20GB". By default 4 GB.
        warm_start: An earlier model, saved file or run folder whose best candidates go first.
        max_latency_ms: The model must predict one row within this.
        callback: Called with each trial's leaderboard row, as a dict, when the trial ends.
        random_state: Seeds the folds, the sampler and the models.
        verbose: Show decisions and progress on stderr.
    """

    _materials: Materials | None = None
    compaction_: compaction.Compaction
    """Of a model that `compact` made: what it saved, and what that cost."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, tables: Any = None) -> Self:
        """Search on a frame or file that holds the target, or on features `X` and a target `y`.

        `tables` is a list of `Related` tables to make features from.
        """
        request, progress = self._request(), Progress(self.verbose)
        request = replace(
            request,
            run_dir=run_folder_path(self.run_dir, request.budget.seconds),
            max_disk=disk_bytes(self.max_disk),
            warm_start=self._warm_rows(request),
        )
        joining = Joining(tables, request.roles, self.gap)
        if joining.has_tables and self.stream:
            raise InputError("Related tables are joined in memory, so they cannot be used with stream=True.")
        stream = False if joining.has_tables else self.stream
        request = with_stream(request, X, y, sample_weight, stream, self.sample_rows, progress.announce)
        with request.head_start() as workers:
            dataset = request.stream.dataset() if request.stream else joining.prepare(X, y, sample_weight)
            draft = Draft.of(request, self._announced(dataset))
            self._fitted, self._materials = run(request, draft, progress, workers)
        if isinstance(dataset.schema, JoinedSchema):  # a finished run folder has older copies of the tables
            self._fitted = self._reading_as(dataset.schema)._result
        self._scorer = draft.scorer
        self._fitted.warn_of_failures()
        progress.announce(f"Done in {request.budget.elapsed():.1f} s. {self._fitted.summary()}")
        return self

    def refit(self, X: Any, y: Any = None, sample_weight: Any = None, *, tables: Any = None) -> Self:
        """A new model: the same members and weights trained on these rows, with no search."""
        request = retraining.as_before(self._result, self._request_again())
        # Fresh rows may come as a frame, though the first were streamed.
        stream = self.stream if as_file(X) and not isinstance(self.schema_, JoinedSchema) else False
        announce = Progress(self.verbose).announce
        request = with_stream(request, X, y, sample_weight, stream, self.sample_rows, announce)
        dataset = self._announced(
            request.stream.dataset_again(self.schema_)
            if request.stream
            else prepare_refit(self.schema_, X, y, request.roles, sample_weight, tables)
        )
        draft = Draft.of(request, retraining.aligned(self._result, request, dataset))
        model = self._with(*retraining.refit(self._result, request, draft))
        model._scorer = draft.scorer
        return model

    def reensemble(
        self, metric: Any = None, *, max_latency_ms: float | None = None, exportable: bool = False
    ) -> Self:
        """A new model, selected again from the saved predictions. Nothing is trained.

        `metric` and `max_latency_ms` default to this model's. `exportable` keeps to what ONNX can express.
        """
        model = self._with(self._result, self._materials)
        model.metric = self.metric if metric is None else metric
        model.max_latency_ms = self.max_latency_ms if max_latency_ms is None else max_latency_ms
        request = model._request_again()
        reselection = Reselection(self._result, self._source("reensemble"), request)
        if exportable:
            reselection.keep_exportable()
        model._fitted, model._scorer = (
            reselection.result(request.max_latency_ms),
            reselection.case.problem.scorer,
        )
        return model._reading_as(self.schema_)

    def frontier(self) -> pd.DataFrame:
        """Score against latency. `reensemble(max_latency_ms=...)` gives the model of any row."""
        return Reselection(self._result, self._source("frontier"), self._request_again()).frontier()

    def compact(self) -> Self:
        """A new, much smaller and quicker model. Its `compaction_` says what that cost."""
        request = self._request_again()
        reselection = Reselection(self._result, self._source("compact"), request, members_only=True)
        result, report = compaction.compact(self._result, reselection, request)
        Progress(self.verbose).announce(str(report))
        model = self._with(result, self._materials)._reading_as(self.schema_)
        model.compaction_ = report
        return model

    def learning_curve(self) -> pd.DataFrame:
        """The main member's score as its training rows double. If the last gain is clear, more would help."""
        curve = retraining.learning_curve(self._result, self._source("learning_curve"), self._request_again())
        verdict = "would likely help" if curve["clear_gain"].iloc[-1] else "would not clearly help"
        Progress(self.verbose).announce(f"Going by the last doubling, more rows {verdict}.")
        return curve

    @classmethod
    def load(cls, path: str | PathLike[str], trusted: Collection[str] = ()) -> Self:
        """Open a saved model, or a run folder's best so far. `trusted` names the types of your estimators."""
        model, path = cls(), Path(path).expanduser()
        if is_forecaster(path):
            raise ModelFileError(f"{path} is a forecaster. Open it with AutoForecaster.load.")
        if path.is_dir():
            model._fitted, model._materials = best_so_far(path, trusted), InFolder.open(path, trusted)
        else:
            model._fitted = archive.load(path, trusted)
        result = model._fitted
        vars(model).update(result.arguments, metric=result.metric, target=result.predictor.target.name)
        return model

    @property
    def run_dir_(self) -> Path | None:
        """The run folder, if there is one."""
        return self._materials.path if self._result and isinstance(self._materials, InFolder) else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled or copied model leaves behind the table and the candidates that it did not use."""
        return {k: v for k, v in vars(self).items() if k != "_materials" or isinstance(v, InFolder)}

    def _announced(self, dataset: Dataset) -> Dataset:
        Progress(self.verbose).announce(*dataset.notes)
        for message in dataset.warnings:
            warnings.warn(message, AutoMLWarning, stacklevel=3)
        return dataset

    def _with(self, result: Result, materials: Materials | None) -> Self:
        model = copy.copy(self)
        model._fitted, model._materials = result, materials
        vars(model).pop("compaction_", None)
        return model

    def _source(self, method: str) -> Materials:
        if not self._materials:
            raise InputError(
                f"{method} needs the search's data and candidates, which a saved or copied model leaves out. "
                "Load the run folder, or call refit(df) first."
            )
        return self._materials

    def _request_again(self) -> Request:
        self._result.check_metric_is_known(self.metric)
        return self._request()

    def _warm_rows(self, request: Request) -> tuple[LeaderboardRow, ...]:
        earlier = self.warm_start
        if earlier is None or earlier is False:
            return ()
        if isinstance(earlier, str | PathLike):
            earlier = AutoModel.load(earlier, request.space.toolkit.trusted)
        if not isinstance(earlier, AutoModel):
            raise InputError(
                f"warm_start must be a fitted model, a saved file or a run folder, not {earlier!r}."
            )
        return earlier._result.best_rows()
