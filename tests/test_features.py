"""The conformance suite that every feature option passes, and the values of particular steps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from automl.features import STEPS, Pipeline, Supervision, as_matrix
from automl.features.dates import calendar_parts
from automl.features.sparse_text import SparseText
from automl.graph.program import Program
from automl.predictor.output import training_target
from automl.search.shipped import feature_options

from tables import TASKS, mixed_frame, posed

DEFAULTS = {key: option.searched.default for key, option in feature_options().items()}
NUMERIC = {
    "splines": 4,
    "arithmetic": 6,
    "neighbours": 200,
    "min_level_rows": 10,
    "cross_order": 3,
    "words": 2,
    "text_svd": 3,
}
# test_text.py covers the options of n-grams, which do nothing alone.
OPTIONS = [
    {key: value}
    for key in dict.fromkeys(option for step in STEPS if step is not SparseText for option in step.options)
    for value in feature_options()[key].searched.choices[1:] or [NUMERIC.get(key)]
    if value and value != "codes"  # it differs from "native" only past 250 levels
    if key not in ("user_item", "steady")  # these need a table of their own
]


def fitted(frame, recipe, **arguments):
    """The pipeline, its training matrix and the problem, fitted on all rows."""
    problem, _, _ = posed(frame, **arguments)
    rows = np.arange(len(problem.table))
    supervision = Supervision(training_target(problem.labels)[0], 0, lambda: problem.folds.inner(rows, 5, 0))
    pipeline, table = Pipeline.fit(problem.table, {**DEFAULTS, **recipe}, supervision)
    return pipeline, as_matrix(table), problem


def assert_the_graph_gives_the_same_matrix(pipeline, table):
    """To the last bit, since a tree may split there."""
    np.testing.assert_array_equal(Program(pipeline.express, table).run(table), pipeline.matrix(table))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("option", OPTIONS, ids=str)
def test_an_option_changes_the_matrix_and_treats_each_row_alone(option, task):
    frame = mixed_frame(task, 300)
    pipeline, train, problem = fitted(frame, option)
    plain = fitted(frame, {})
    assert len(pipeline.steps) != len(plain[0].steps) or not np.array_equal(train, plain[1], equal_nan=True)
    matrix = pipeline.matrix(problem.table)
    assert (matrix.shape, matrix.dtype) == (train.shape, np.float32)
    alone = np.vstack([pipeline.matrix(problem.table.take(slice(row, row + 1))) for row in range(20)])
    np.testing.assert_array_equal(alone, matrix[:20])
    assert_the_graph_gives_the_same_matrix(pipeline, problem.table)


@pytest.mark.parametrize("option", OPTIONS, ids=str)
def test_strange_rows_stay_finite(option):
    recipe = {"impute": "median", **option}
    pipeline, _, problem = fitted(mixed_frame("binary", 300), recipe)
    table = problem.table.take(slice(4))
    strange = replace(
        table,
        numbers=np.ones_like(table.numbers) * np.float32([[np.nan], [1e30], [-1e30], [0]]),
        categories=np.tile(table.code_counts - 1, (4, 1)).astype(np.int32),
        times=table.times * np.nan,
    )
    assert np.isfinite(pipeline.matrix(strange)).all()
    assert_the_graph_gives_the_same_matrix(pipeline, strange)


@pytest.mark.parametrize(
    ("method", "expected"), [("mean", 3.25), ("median", 2), ("mode", 1), ("constant", -1)]
)
def test_imputed_values(method, expected):
    frame = pd.DataFrame({"x": [1, 1, 2, 9, np.nan] * 4, "target": [0, 1] * 10})
    if method == "median":
        frame.loc[0, "x"] = 2
    _, matrix, _ = fitted(frame, {"impute": method, "missing_flags": True})
    assert matrix[3:5].tolist() == [[9, 0], [expected, 1]]


def test_model_imputation_uses_the_other_columns():
    x = np.random.default_rng(0).normal(size=500)
    frame = pd.DataFrame({"x": x, "twice": np.where(np.arange(500) < 50, np.nan, 2 * x), "target": x > 0})
    np.testing.assert_allclose(fitted(frame, {"impute": "model"})[1][:50, 1], 2 * x[:50], atol=0.25)


@pytest.mark.parametrize(
    ("method", "reference"),
    [("standard", StandardScaler), ("minmax", MinMaxScaler), ("robust", RobustScaler)],
)
def test_scaling_matches_scikit_learn(method, reference):
    x = np.random.default_rng(0).lognormal(size=(401, 3))
    _, matrix, _ = fitted(pd.DataFrame(x).assign(target=np.arange(401) % 2), {"scale": method})
    np.testing.assert_allclose(matrix, reference().fit_transform(x), atol=1e-5)


def test_calendar_parts_match_pandas():
    seconds = np.random.default_rng(0).integers(-3e9, 4e9, 500)
    d = pd.to_datetime(seconds, unit="s")
    expected = np.column_stack([d.year, d.month, d.day, d.day_of_year, d.day_of_week, d.hour])
    np.testing.assert_array_equal(calendar_parts(seconds[:, None].astype(float)), expected)


def test_rare_levels_share_a_code():
    frame = pd.DataFrame({"c": ["a"] * 20 + ["b"] * 20 + ["x", "y", "z", "z"], "target": [0, 1] * 22})
    codes = fitted(frame, {"min_level_rows": 5})[1][:, 0]
    assert codes.tolist() == [1] * 20 + [2] * 20 + [3] * 4


@pytest.mark.parametrize("method", feature_options()["select"].searched.choices[1:])
def test_selection_keeps_the_informative_columns(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 12))
    frame = pd.DataFrame(x).assign(target=x[:, 3] - x[:, 8] + rng.normal(0, 0.5, 600) > 0)
    (step,) = fitted(frame, {"select": method, "select_share": 0.25})[0].steps
    assert {3, 8} <= set(step.columns)
    assert len(step.columns) <= 6


def test_steady_drops_what_only_tells_the_time():
    rng, day = np.random.default_rng(0), np.arange(600)
    frame = pd.DataFrame({"day": day, "month": day // 30, "weekday": day % 7, "x": rng.normal(size=600)})
    pipeline, matrix, problem = fitted(
        frame.assign(target=rng.normal(size=600)), {"steady": True}, time="day"
    )
    np.testing.assert_allclose(matrix, frame[["weekday", "x"]], rtol=1e-6)
    assert_the_graph_gives_the_same_matrix(pipeline, problem.table)


def test_anova_ranks_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 20)), rng.integers(3, size=300)
    (step,) = fitted(pd.DataFrame(x).assign(target=y), {"select": "anova"})[0].steps
    assert set(step.columns) == set(np.argsort(-f_classif(x, y)[0])[:10])


def test_arithmetic_finds_a_ratio():
    x = np.random.default_rng(0).uniform(1, 3, size=(800, 5))
    _, matrix, _ = fitted(pd.DataFrame(x).assign(target=x[:, 1] / x[:, 4]), {"arithmetic": 6})
    assert max(abs(np.corrcoef(np.log(np.abs(c)), np.log(x[:, 1] / x[:, 4]))[0, 1]) for c in matrix.T) > 0.999


def test_a_cross_reveals_what_neither_column_does():
    a, b = np.random.default_rng(0).integers(6, size=(2, 1500))
    frame = pd.DataFrame({"a": a, "b": b, "target": (a + b) % 2})
    _, matrix, _ = fitted(frame, {"integer_categories": True, "cross_order": 2})
    assert roc_auc_score(frame["target"], matrix[:, -1]) == 1


def test_a_category_unique_to_each_row_gains_nothing_from_target_encoding():
    frame = pd.DataFrame(
        {"id": [f"r{n}" for n in range(300)], "target": np.random.default_rng(0).random(300)}
    )
    _, matrix, _ = fitted(frame, {"categories": "count_target"}, column_types={"id": "category"})
    assert not matrix.any()


@pytest.mark.parametrize("recipe", [{"categories": "target"}, {"neighbours": 1000}], ids=str)
def test_features_never_see_the_target_of_their_own_group(recipe):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(100), 8)
    frame = pd.DataFrame({"g": group, "copy": [f"g{g}" for g in group], "x": rng.random(100)[group]})
    frame["target"] = rng.normal(size=100)[group]

    def strongest(**arguments):
        matrix = fitted(frame, recipe, column_types={"g": "ignore"} if not arguments else None, **arguments)[
            1
        ]
        return max(abs(np.corrcoef(c, frame["target"])[0, 1]) for c in matrix.T if c.std())

    assert strongest() > 0.9
    assert strongest(group="g") < 0.3


def test_target_encoding_under_time_ignores_later_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"t": np.arange(600), "c": rng.choice(list("abcdef"), 600), "target": rng.normal(size=600)}
    )
    shuffled = frame.copy()
    shuffled.loc[300:, "target"] = rng.permutation(frame["target"][300:])
    before, after = (fitted(f, {"categories": "target"}, time="t")[1] for f in (frame, shuffled))
    np.testing.assert_allclose(before[:300], after[:300], atol=1e-6)
    assert not np.allclose(before, after, atol=1e-3)
