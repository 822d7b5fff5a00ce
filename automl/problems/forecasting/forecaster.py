"""The public forecaster: it checks its arguments and delegates."""

import copy
import warnings
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from automl.data import Schema
from automl.errors import AutoMLWarning, ExportError, InputError, ModelFileError, NotFittedError
from automl.predictor import archive
from automl.predictor.result import LeaderboardRow, Result
from automl.problems.forecasting import backtesting
from automl.problems.forecasting.arguments import ForecastArguments, whole
from automl.problems.forecasting.forecasts import forecast
from automl.problems.forecasting.posing import ForecastDraft
from automl.problems.forecasting.schema import schema_of
from automl.problems.forecasting.space import fitted_to
from automl.problems.forecasting.walk import row_bound
from automl.report.progress import Progress
from automl.search import retraining
from automl.search.case import Request
from automl.search.materials import InFolder, Materials
from automl.search.reselection import Reselection
from automl.search.run import run
from automl.store import layout
from automl.store.place import disk_bytes, run_folder_path
from automl.store.reading import best_so_far, is_forecaster
from automl.validation import Scorer

_ASSUMED_CLUSTER = 8


class AutoForecaster(ForecastArguments):
    """Forecasts one series or a panel of them, with the same search and ensemble as `AutoModel`.

    Args:
        metric: Any regression metric, computed over all series and steps together.
        target: The column to forecast. By default the one called target or label, else the last.
        time: A column, or level of the index, of dates or numbers. By default the only one of dates.
        series: The column or columns that tell series apart. None for a single series.
        horizon: How many periods ahead.
        known: Columns whose future values will be given to `predict`. Any other is used only lagged.
        season: The periods in a season, or several such; 1 for none. By default inferred.
        cv: How many walk-forward folds. By default 3, or 5 on small data.

    The other arguments are those of `AutoModel`.
    """

    _fitted: Result
    _materials: Materials | None = None
    _scorer: Scorer | None = None

    def fit(self, data: Any) -> Self:
        """Search on a frame or file with a row per series and period, in any order."""
        request, progress = self._request(), Progress(self.verbose)
        request = replace(
            request,
            run_dir=run_folder_path(self.run_dir, request.budget.seconds),
            max_disk=disk_bytes(self.max_disk),
            warm_start=self._warm_rows(request),
        )
        with request.head_start() as workers:
            count = request.planned_workers(workers) if workers else self.n_jobs or _ASSUMED_CLUSTER
            rows = _earlier_rows(request.run_dir) or row_bound(request.budget.seconds * count)
            request, draft = self._posed(data, request, rows)
            self._fitted, self._materials = run(request, draft, progress, workers)
        self._scorer = draft.scorer
        self._fitted.warn_of_failures()
        progress.announce(f"Done in {request.budget.elapsed():.1f} s. {self._fitted.summary()}")
        return self

    def predict(
        self, future: Any = None, *, history: Any = None, coverage: float | None = None
    ) -> pd.DataFrame:
        """The series columns, the time column and `prediction`; with a `coverage`, `lower` and `upper` too.

        `future` holds the rows wanted, with their known columns. By default: the horizon of every series.
        `history` holds newer or corrected rows. Forecasts start after the latest value, with no training.
        """
        return forecast(self._result, future, history, coverage)

    def backtest(
        self,
        data: Any = None,
        *,
        every: int | None = None,
        refit: bool = False,
        coverage: float | None = None,
    ) -> pd.DataFrame:
        """Forecasts from past origins, with the columns `origin`, `step`, `actual` and `prediction`.

        Without `data`, those of the validation. With rows that follow the training history, forecasts from
        an origin `every` so many periods (by default the horizon). `refit` trains the members again at each.
        """
        result = self._result
        if data is None:
            if every is not None or refit or coverage is not None:
                raise InputError(
                    "every, refit and coverage apply to a backtest on newer rows. Pass those too."
                )
            return backtesting.validation(result)
        every = schema_of(result).design.horizon if every is None else whole("every", every, 1)
        retrain = partial(backtesting.retrained, result, self._request_again()) if refit else None
        return backtesting.walk_through(result, data, every, coverage, retrain)

    def refit(self, data: Any) -> Self:
        """A new forecaster: the same members and weights trained on this history, with no search."""
        request, draft = self._posed(data, self._request_again(), self._result.arguments["rows"])
        return self._with(*retraining.refit(self._result, request, draft), draft.scorer)

    def reensemble(self, metric: Any = None) -> Self:
        """A new forecaster, selected again from the saved predictions. Nothing is trained."""
        if not self._materials:
            raise InputError("reensemble needs the search's candidates. Load the run folder, or call refit.")
        model = copy.copy(self)
        model.metric = self.metric if metric is None else metric
        request = model._request_again()
        request = replace(request, arguments={**request.arguments, "rows": self._result.arguments["rows"]})
        reselection = Reselection(self._result, self._materials, request)
        return model._with(reselection.result(), self._materials, reselection.case.problem.scorer)

    def leaderboard(self) -> pd.DataFrame:
        """A row per candidate, best first."""
        return pd.DataFrame([row.shown() for row in self._result.leaderboard])

    def report(self, path: str | PathLike[str], future: Any = None) -> None:
        """Write one self-contained HTML page. With known columns, it plots forecasts only given `future`."""
        from automl.problems.forecasting.report import write_report

        write_report(self._result, path, future, self._scorer)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one versioned file that holds no pickle. It does hold the history."""
        archive.save(replace(self._result, evidence=replace(self._result.evidence, withheld=())), path)

    def export(self, path: str | PathLike[str]) -> None:
        raise ExportError(
            "A forecaster cannot be exported to ONNX, since it works on whole histories. Use save."
        )

    @classmethod
    def load(cls, path: str | PathLike[str], trusted: Collection[str] = ()) -> Self:
        """Open a saved forecaster, or a run folder's best so far."""
        model, path = cls(), Path(path).expanduser()
        if not is_forecaster(path):
            raise ModelFileError(f"{path} is not a forecaster. Open it with AutoModel.load.")
        model._fitted = result = best_so_far(path, trusted) if path.is_dir() else archive.load(path, trusted)
        model._materials = InFolder.open(path, trusted) if path.is_dir() else None
        columns = schema_of(result).design.layout
        model.set_params(**{name: v for name, v in result.arguments.items() if name in model.get_params()})
        return model.set_params(metric=result.metric, target=columns.target.name, time=columns.time.name)

    @property
    def cv_score_(self) -> float:
        """The walk-forward score, of blends that were chosen on earlier periods only."""
        return self._result.score

    @property
    def cv_interval_(self) -> tuple[float, float]:
        """The 95% interval of `cv_score_`."""
        return self._result.interval

    @property
    def schema_(self) -> Schema:
        """What was decided about each column."""
        return self._result.predictor.schema

    @property
    def frequency_(self) -> str:
        """In words, such as "every day"."""
        return str(schema_of(self._result).design.layout.clock)

    @property
    def seasons_(self) -> tuple[int, ...]:
        """In periods."""
        return schema_of(self._result).design.seasons

    @property
    def run_dir_(self) -> Path | None:
        """The run folder, if there is one."""
        return self._materials.path if self._result and isinstance(self._materials, InFolder) else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickled or copied forecaster leaves behind the table and the candidates that it did not use."""
        return {k: v for k, v in vars(self).items() if k != "_materials" or isinstance(v, InFolder)}

    @property
    def _result(self) -> Result:
        if not hasattr(self, "_fitted"):
            raise NotFittedError("The forecaster is not fitted yet. Call fit, or AutoForecaster.load.")
        return self._fitted

    def _posed(self, data: Any, request: Request, rows: int) -> tuple[Request, ForecastDraft]:
        draft = ForecastDraft.read(data, request, self._question(), rows)
        Progress(self.verbose).announce(*draft.dataset.notes)
        for message in draft.dataset.warnings:
            warnings.warn(message, AutoMLWarning, stacklevel=3)
        space = fitted_to(request.space, draft.panel)
        return replace(request, space=space, arguments={**request.arguments, "rows": rows}), draft

    def _with(self, result: Result, materials: Materials, scorer: Scorer) -> Self:
        model = copy.copy(self)
        model._fitted, model._materials, model._scorer = result, materials, scorer
        return model

    def _request_again(self) -> Request:
        self._result.check_metric_is_known(self.metric)
        return self._request()

    def _warm_rows(self, request: Request) -> tuple[LeaderboardRow, ...]:
        earlier = self.warm_start
        if isinstance(earlier, str | PathLike):
            earlier = AutoForecaster.load(earlier, request.space.toolkit.trusted)
        if earlier and not isinstance(earlier, AutoForecaster):
            raise InputError(
                f"warm_start must be a fitted or saved forecaster, or its run folder, not {earlier!r}."
            )
        return earlier._result.best_rows() if earlier else ()


def _earlier_rows(run_dir: Path | None) -> int | None:
    """A run that is resumed keeps its table, whatever the new budget."""
    if not run_dir or not (run_dir / layout.HEADER).exists():
        return None
    return layout.read_header(run_dir).get("arguments", {}).get("rows")
