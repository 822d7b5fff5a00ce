"""Puts new rows in order: each query's items, or a whole table."""

from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from automl.arrays import Floats, Ints
from automl.data import Task
from automl.data.added_columns import beside
from automl.data.frames import Cells, Frame, Name, row_count
from automl.data.row_roles import group_codes, query_cells
from automl.errors import InputError
from automl.predictor.result import Result
from automl.report.evaluation import positive_class
from automl.validation.queries import places


def rank(
    result: Result, X: Any, k: int | None = None, group: Name | Literal[False] | None = None
) -> pd.DataFrame:
    """The rows of `X`, query after query and best first, with their `rank` and `score`."""
    check_rankable(result, k)
    frame, column = result.predictor.schema.read(X), query_column(result, group)
    queries = None if column is None else query_cells(frame, column)
    scores = item_scores(result, frame)
    rows, ranks = best_first(scores, queries, k)
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(frame)
    return table.iloc[rows].assign(**beside(table.columns, {"rank": ranks, "score": scores[rows]}))


def check_rankable(result: Result, k: object) -> None:
    if k is not None and (isinstance(k, bool) or not isinstance(k, Integral) or int(k) < 1):
        raise InputError(f"k must be a whole number from 1 up, or None for all items, not {k!r}.")
    if result.predictor.target.task is Task.MULTICLASS:
        raise InputError(
            "This model predicts one of several classes, which gives rows no order. Fit it with a ranking "
            "metric such as 'ndcg@10'."
        )


def query_column(result: Result, group: Name | Literal[False] | None) -> Name | None:
    """None for the whole table."""
    if group is False:
        return None
    return result.arguments.get("group") if group is None else group


def item_scores(result: Result, frame: Frame) -> Floats:
    """The predicted value, or the probability of the positive class."""
    predictor = result.predictor
    table = predictor.schema.encode_rows(frame, np.arange(row_count(frame)))
    scores = predictor.presented(predictor.ensemble.predict(table))
    return scores[:, positive_class(result)] if predictor.target.task is Task.BINARY else scores


def best_first(scores: Floats, queries: Cells | None, k: int | None) -> tuple[Ints, Ints]:
    """Row positions and their ranks from 1. Queries come in order of first appearance.

    Equal scores fall in a fixed random order, since a file's own order may give the relevance away.
    """
    codes = np.zeros(len(scores), np.intp) if queries is None else group_codes(queries)[0]
    order = np.lexsort((np.random.default_rng(0).permutation(len(scores)), -scores, codes))
    ranks = places(codes[order]) + 1
    kept = ranks <= min(k or len(scores), len(scores))
    return order[kept], ranks[kept]
