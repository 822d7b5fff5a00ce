"""The target, the roles of columns, and the warnings."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from automl.data import Roles, Task, prepare
from automl.errors import InputError

N = 60
X = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 2)), columns=["age", "size"])
TWO, FIVE = np.arange(N) % 2, np.arange(N) % 5
CONTINUOUS = np.random.default_rng(1).normal(size=N)


@pytest.mark.parametrize(
    ("y", "positive"),
    [
        (np.resize(np.array(["yes", "no", "yes"], dtype=object), N), "yes"),
        (np.resize(["stay", "leave", "stay"], N), "leave"),
        (np.resize([True, False, True], N), True),
        (np.resize(np.int8([1, -1, 1]), N), 1),
        (np.resize([2.5, 0.5, 0.5], N), 2.5),
        (np.resize([30, 4, 100], N), None),
        (np.array([*["a", "b"] * 29, "b", "NA"], dtype=object), None),
    ],
)
def test_labels_come_back_as_given(y, positive):
    data = prepare(X, y, Roles())
    target = data.target
    assert data.y.dtype == np.int32
    assert_array_equal(target.classes, np.unique(y), strict=True)
    assert_array_equal(target.decode(data.y), y, strict=True)
    if positive is None:
        assert (target.positive, target.n_outputs, target.ranks) == (None, 3, (0, 1, 2))
    else:
        assert (target.classes[target.positive], target.n_outputs) == (positive, 1)


def test_a_chosen_positive_label():
    assert prepare(X, TWO, Roles(positive_label=0)).target.positive == 0
    assert prepare(X, TWO, Roles(positive_label="0")).target.positive == 0


def test_an_ordered_target_keeps_its_order_in_ranks():
    y = pd.Categorical(np.resize(["mid", "low", "high"], N), ["low", "unused", "mid", "high"], ordered=True)
    target = prepare(X, y, Roles()).target
    assert (target.classes.tolist(), target.ranks) == (["high", "low", "mid"], (2, 0, 1))


@pytest.mark.parametrize(
    ("y", "roles", "task"),
    [
        (FIVE, Roles(), Task.MULTICLASS),
        (FIVE, Roles(metric_task="regression"), Task.REGRESSION),
        (FIVE / 2, Roles(), Task.REGRESSION),
        (FIVE / 2, Roles(metric_task="classification"), Task.MULTICLASS),
        (TWO, Roles(task="Regression"), Task.REGRESSION),
        (TWO, Roles(task="multiclass"), Task.BINARY),
        (np.arange(N) * 3, Roles(), Task.REGRESSION),
        (CONTINUOUS.astype(str), Roles(), Task.REGRESSION),
    ],
)
def test_task(y, roles, task):
    data = prepare(X, y, roles)
    assert data.target.task is task
    if task is Task.REGRESSION:
        assert_array_equal(data.y, y.astype(np.float64), strict=True)


def test_the_target_is_guessed_and_announced():
    named = prepare(X.assign(Label=TWO, z=FIVE), None, Roles())
    assert named.target.name == "Label"
    assert "Label" not in named.schema
    last = prepare(X.assign(churn=TWO, w=1), None, Roles(weight="w"))
    assert last.notes[0].startswith("Target: 'churn', the last column")


def test_rows_are_matched_by_position_and_left_out_together():
    frame = X.assign(shop=np.resize(["p", "q", "r"], N), t=np.arange(N)).set_axis([5, 5, 1] * 20)
    y = pd.Series([None, *TWO[1:]], dtype="Int64", index=range(N, 0, -1))
    weight = pd.Series([np.nan, 0, *range(2, N)], index=range(N, 0, -1))
    data = prepare(frame, y, Roles(group="shop", time="t"), weight)
    kept = np.arange(2, N)
    assert (data.frame_rows, data.time_is_date) == (N, False)
    for values in (data.kept_rows, data.weight, data.times):
        assert_array_equal(values, kept)
    assert_array_equal(data.target.decode(data.y), TWO[kept], strict=True)
    assert_array_equal(data.groups, (kept - 2) % 3)
    assert_array_equal(data.table.numbers, frame[["age", "size", "t"]].to_numpy(np.float32)[kept])
    assert data.warnings == ("Left out 1 row of 60 where the target 'y' is missing.",)


def test_markers_in_a_numeric_target_are_missing():
    data = prepare(X, ["?", "", *map(str, CONTINUOUS[2:])], Roles())
    assert_array_equal(data.y, CONTINUOUS[2:])


def test_a_time_column_of_date_strings():
    data = prepare(X.assign(t=[f"1970-01-{day + 1:02}" for day in FIVE]), TWO, Roles(time="t"))
    assert data.time_is_date
    assert_array_equal(data.times, FIVE * 86400.0)
    assert_array_equal(data.table.times[:, 0], data.times)


def test_rows_without_a_group_stand_alone():
    data = prepare(X.assign(g=[7, None, "7", None] * 15), TWO, Roles(group="g"))
    assert_array_equal(data.groups[:6], [0, 1, 0, 2, 0, 3])


@pytest.mark.parametrize(
    ("frame", "y", "roles", "message"),
    [
        (X.iloc[:0], None, Roles(), "no rows"),
        (X, ["a"] * N, Roles(), "only one value, 'a'"),
        (X, [None] * N, Roles(), "missing in every row"),
        (X, TWO[1:], Roles(), "59 values.*60 rows"),
        (X, np.zeros((N, 2)), Roles(), r"shape \(60, 2\)"),
        (X, "age", Roles(), "target='age'"),
        (X, TWO, Roles(target="age"), "Both y and"),
        (X * 0, TWO, Roles(), r"No usable column.*'age' \(constant\)"),
        (X.set_axis(["a", "a"], axis=1), TWO, Roles(), "called 'a'"),
        (X, None, Roles(target="sise"), "Did you mean 'size'"),
        (X, TWO, Roles(group="agee"), "Did you mean 'age'"),
        (X, TWO, Roles(column_types={"agee": "number"}), "Did you mean 'age'"),
        (X, TWO, Roles(column_types={"age": "categorical"}), "Did you mean 'category'"),
        (X, TWO, Roles(column_types={"age": "datetime"}), "'age' must hold dates"),
        (X, TWO, Roles(task="regresion"), "Did you mean 'regression'"),
        (X, TWO, Roles(task="binary", metric_task="regression", metric_name="rmse"), "'rmse'.*'binary'"),
        (X, FIVE, Roles(metric_task="binary", metric_name="f1"), "'f1' needs a target of two classes"),
        (X, ["a", "b"] * 30, Roles(metric_task="regression", metric_name="rmse"), "'rmse' needs a numeric"),
        (X, CONTINUOUS, Roles(metric_task="classification", metric_name="accuracy"), "'accuracy' needs"),
        (np.ones((4004, 1)), np.arange(4004) % 1001, Roles(task="multiclass"), "limit is 1,000"),
        (X, [np.inf, *CONTINUOUS[1:]], Roles(), "infinite"),
        (X, ["yes", "no"] * 30, Roles(positive_label="yess"), "Did you mean 'yes'"),
        (X, FIVE, Roles(positive_label=1), "two classes"),
        (X.assign(target=TWO, LABEL=TWO), None, Roles(), "'target', 'LABEL'.*target="),
        (X.assign(y=TWO, z=FIVE), None, Roles(), "'y' or the last column.*target="),
        (X.assign(n=np.arange(N)), None, Roles(), "identifier.*target="),
        (X.assign(d=pd.date_range("2020", periods=N)), None, Roles(), "dates.*target="),
        (X, None, Roles(target="age", time="age"), "both the target and the time"),
        (X.assign(w=-TWO), TWO, Roles(weight="w"), "row 1 has -1"),
        (X.assign(w=0), TWO, Roles(weight="w"), "all zero"),
        (X.assign(g=1), TWO, Roles(group="g"), "only one group"),
        (X.assign(t=[None, *range(1, N)]), TWO, Roles(time="t"), "'t' is missing in 1 of 60"),
    ],
)
def test_errors_name_the_cause(frame, y, roles, message):
    with pytest.raises(InputError, match=message):
        prepare(frame, y, roles)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rows", [300, 5000])
def test_only_a_give_away_is_named(seed, rows):
    rng = np.random.default_rng(seed)
    strong = rng.normal(size=rows)
    value = strong + 0.15 * rng.normal(size=rows)
    rare = strong + rng.normal(size=rows) > 2.3
    frame = pd.DataFrame(
        {"strong": strong, "shop": rng.integers(0, 99, rows).astype(str).astype(object) + "s"}
    )
    for y, leak in (
        (value, np.exp(value)),
        (value > 0, np.where(value > 0, "paid", "open")),
        (rare, np.where(rare, rng.random(rows), np.nan)),
    ):
        order = np.argsort(y)
        assert prepare(frame.iloc[order], y[order], Roles()).warnings == ()
        (warning,) = prepare(frame.assign(leak=leak), y, Roles()).warnings
        assert warning.startswith("Column 'leak' gives the target away")


def test_one_warning_for_repeating_identifiers():
    frame = X.assign(shop_id=np.arange(N) % 15, subject=np.arange(N) // 4)
    (warning,) = prepare(frame, CONTINUOUS, Roles()).warnings
    assert "group='subject'" in warning
    assert prepare(frame, CONTINUOUS, Roles(group="subject")).warnings == ()
    assert prepare(X.assign(floor=np.arange(N) % 15, type_id=FIVE), CONTINUOUS, Roles()).warnings == ()


def test_numbers_are_not_copied_as_float64_and_global_random_state_is_untouched():
    values = np.random.default_rng(0).random((50_000, 100))
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    tracemalloc.start()
    data = prepare(values, values[:, :3].sum(axis=1), Roles())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * data.table.numbers.nbytes
    assert data.table.numbers.flags.c_contiguous
    assert_array_equal(data.table.numbers, values.astype(np.float32))
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
