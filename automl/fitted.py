"""What a model can do once it is fitted or loaded: predict, explain itself, and be saved."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from automl.arrays import Array
from automl.data import Schema, Task
from automl.errors import AutoMLWarning, InputError, NotFittedError
from automl.predictor import archive
from automl.predictor.result import Result
from automl.problems.related.schema import JoinedSchema, own_columns, with_tables
from automl.validation import Scorer


class FittedModel:
    _fitted: Result
    _scorer: Scorer | None = None
    """Absent after loading, since a user's metric is stored by name only."""

    def predict(self, X: Any, *, tables: Any = None) -> Array:
        """The user's own labels, or numbers. `tables` holds fresh versions of related tables."""
        return self.with_tables(tables)._result.predictor.predict(X)

    def predict_proba(self, X: Any, *, tables: Any = None) -> Array:
        """A column per class, in the order of `classes_`."""
        self._require_classifier("predict_proba", InputError)
        return self.with_tables(tables)._result.predictor.predict_proba(X)

    def predict_interval(self, X: Any, coverage: float = 0.9, *, tables: Any = None) -> Array:
        """A lower and an upper bound per row, between which this share of true values should fall."""
        predictor, spread = self.with_tables(tables)._result.predictor, self._result.spread
        if not spread:
            raise InputError("predict_interval is for regression. For classes, see predict_proba.")
        table = predictor.schema.encode(X)
        return predictor.objective.to_user_scale(
            spread.bounds(table, predictor.ensemble.predict(table), coverage)
        )

    def with_tables(self, tables: Any) -> Self:
        """This model with fresh versions of its related tables: a list of `Related`, or a dict by name."""
        return self._reading_as(with_tables(self.schema_, tables))

    def joined(self, X: Any, *, tables: Any = None) -> pd.DataFrame:
        """The rows with the columns that are made from related tables and lists."""
        return pd.DataFrame(
            with_tables(self.schema_, tables).read(X), index=X.index if isinstance(X, pd.DataFrame) else None
        )

    def recommend(
        self,
        ratings: Any,
        k: int = 10,
        *,
        users: Iterable[object] | None = None,
        user: str | int | None = None,
        item: str | int | None = None,
    ) -> pd.DataFrame:
        """For each user in `ratings`, or these `users`, the `k` best items that they have no row for.

        `user` and `item` name the columns, where they were not found or were found the other way round.
        """
        from automl.problems.recommendations import recommend

        return pd.concat(recommend(self._result, ratings, k, users, user, item), ignore_index=True)

    def rank(
        self,
        X: Any,
        k: int | None = None,
        *,
        group: str | int | Literal[False] | None = None,
        tables: Any = None,
    ) -> pd.DataFrame:
        """Each query's first `k` rows, best first, with their `rank` and `score`.

        `group` names the query column: by default the model's own. False ranks the whole table as one list.
        """
        from automl.problems.ranking import rank

        return rank(self.with_tables(tables)._result, X, k, group)

    def leaderboard(self) -> pd.DataFrame:
        """A row per candidate, best first."""
        return pd.DataFrame([row.shown() for row in self._result.leaderboard])

    def evaluate(self, X: Any, y: Any = None, *, tables: Any = None) -> dict[str, float]:
        """The model's metric and the task's usual ones, on labelled rows."""
        from automl.report.evaluation import evaluate

        return evaluate(self.with_tables(tables)._result, X, y, self._scorer)

    def importance(self, X: Any = None, y: Any = None) -> pd.DataFrame:
        """What shuffling each column costs, on these labelled rows or on ones the members never saw."""
        from automl.report.importance import importance

        return importance(self._result, X, y, self._scorer)

    def contributions(self, X: Any, label: object = None) -> pd.DataFrame:
        """Each column's part in each row's prediction, or in its probability of `label`."""
        from automl.report.contributions import contributions

        return contributions(self._result, X, label)

    def drift(self, X: Any) -> pd.DataFrame:
        """How each column of new rows differs from the training rows."""
        from automl.report.drift import drift

        return drift(self._result, X)

    def report(self, path: str | PathLike[str], data: Any = None) -> None:
        """Write one self-contained HTML page. `data` is labelled rows that the model has not seen."""
        from automl.report.page import write_report

        write_report(self._result, path, data, self._scorer)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one versioned file that holds no pickle, atomically."""
        from automl.report.insights import for_saving

        archive.save(for_saving(self._result, self._scorer), path)

    def export(self, path: str | PathLike[str]) -> None:
        """Write one ONNX graph, from raw columns to the final answer."""
        from automl.predictor.export import export

        export(self._result.predictor, path)
        if isinstance(self.schema_, JoinedSchema):
            message = (
                "The graph does not join tables or summarise lists. Feed it the columns of joined(rows)."
            )
            warnings.warn(message, AutoMLWarning, stacklevel=2)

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
    def joins_(self) -> pd.DataFrame:
        """A row per related table: how it was joined, and how many training rows found a match."""
        matches = self.schema_.joins.matches if isinstance(self.schema_, JoinedSchema) else ()
        return pd.DataFrame([match.shown() for match in matches])

    @property
    def threshold_(self) -> float | None:
        """The positive class's probability from which it is predicted. None unless the task is binary."""
        predictor = self._result.predictor
        if predictor.decision.threshold is None and predictor.target.task is Task.BINARY:
            return 0.5
        return predictor.decision.threshold

    @property
    def n_features_in_(self) -> int:
        return len(own_columns(self.schema_))

    @property
    def feature_names_in_(self) -> Array:
        names: Sequence[object] = [column.name for column in own_columns(self.schema_)]
        if not all(isinstance(name, str) for name in names):
            raise AttributeError("The model was fitted on columns that are not all named.")
        return np.array(names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def _repr_html_(self) -> str | None:
        from automl.report.summary import summary_html

        return summary_html(self._fitted) if hasattr(self, "_fitted") else None

    @property
    def _result(self) -> Result:
        if not hasattr(self, "_fitted"):
            raise self._not_fitted("The model is not fitted yet. Call fit, or AutoModel.load.")
        return self._fitted

    _not_fitted: type[NotFittedError] = NotFittedError

    def _reading_as(self, schema: Schema) -> Self:
        if schema is self.schema_:
            return self
        model = object.__new__(type(self))  # copy.copy would leave the search's materials behind
        result = replace(self._result, predictor=replace(self._result.predictor, schema=schema))
        vars(model).update(vars(self), _fitted=result)
        return model

    def _require_classifier(self, name: str, error: type[Exception]) -> None:
        if self._result.predictor.target.task is Task.REGRESSION:
            raise error(f"{name} is for classification, and this model was fitted for regression.")
