"""Validation schemes: what they promise, and what they refuse."""

from datetime import timedelta

import numpy as np
import pytest
from sklearn import model_selection as sk

from automl.data import Task
from automl.errors import InputError
from automl.validation import make_folds

N = 120
Y = (np.arange(N) % 4 == 0).astype(int)
GROUPS = np.arange(N) % 15
TIMES = np.random.default_rng(0).permutation(N) // 3 * 1.0
DAY = 86_400


def folds_for(cv="auto", y=Y, task=Task.BINARY, **options):
    defaults = {"groups": None, "times": None, "time_is_date": False, "gap": None, "seed": 0, "auto_folds": 5}
    return make_folds(cv, y, task, **defaults | options)


def as_lists(pairs):
    return [(train.tolist(), valid.tolist()) for train, valid in pairs]


def pairs_of(folds):
    return as_lists((fold.train, fold.valid) for fold in folds.splits)


@pytest.mark.parametrize(
    ("options", "name", "n_splits", "refit"),
    [
        ({}, "stratified 5-fold", 5, False),
        ({"auto_repeats": 2}, "stratified 5-fold, repeated 2 times", 10, False),
        ({"auto_folds": 1}, "stratified holdout", 1, True),
        ({"groups": GROUPS % 3, "auto_repeats": 2}, "grouped 3-fold", 3, False),
        ({"times": TIMES, "auto_repeats": 2}, "forward 5-fold", 5, True),
        ({"times": TIMES, "cv": "holdout"}, "last period", 1, True),
        ({"cv": 3, "groups": GROUPS}, "grouped 3-fold", 3, False),
        ({"cv": "K-Fold"}, "5-fold", 5, False),
        ({"cv": "stratified", "y": TIMES, "task": Task.REGRESSION}, "stratified 5-fold", 5, False),
        ({"cv": "repeated"}, "stratified 5-fold, repeated 3 times", 15, False),
        ({"cv": "random_splits"}, "5 stratified random splits", 5, True),
        ({"cv": "loo"}, "leave-one-out", N, True),
        ({"cv": "loo", "groups": GROUPS}, "leave-one-group-out", 15, True),
        ({"cv": sk.RepeatedKFold(n_splits=3, n_repeats=2)}, "RepeatedKFold, 6 given splits", 6, False),
        ({"cv": sk.GroupKFold(3), "groups": GROUPS}, "GroupKFold, 3 given splits", 3, False),
        ({"cv": sk.ShuffleSplit(4)}, "ShuffleSplit, 4 given splits", 4, True),
        ({"cv": sk.LeaveOneOut()}, "LeaveOneOut, 120 given splits", N, True),
    ],
)
def test_schemes(options, name, n_splits, refit):
    folds = folds_for(**options)
    assert (folds.name, len(folds.splits), folds.refit) == (name, n_splits, refit)
    assert folds.forward == ("times" in options)
    assert pairs_of(folds) == pairs_of(folds_for(**options))


def assert_respects(fold, groups, times, gap):
    for rows in (fold.train, fold.valid):
        assert rows.dtype == np.int32
        assert len(rows) > 0
        assert (np.diff(rows) > 0).all()
    assert not set(fold.train) & set(fold.valid)
    if times is not None:
        assert times[fold.train].max() + gap < times[fold.valid].min()
        assert np.isin(times, times[fold.valid]).sum() == len(fold.valid)
    elif groups is not None:
        assert not set(groups[fold.train]) & set(groups[fold.valid])


def keeps_whole(labels, keys):
    return len(set(zip(keys, labels, strict=True))) == len(set(keys))


@pytest.mark.parametrize("seed", range(80))
def test_constraints_hold_at_every_level(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(25, 400))
    y = np.unique(rng.geometric(0.6, n), return_inverse=True)[1]
    groups = np.unique(rng.geometric(0.15, n), return_inverse=True)[1] if seed % 2 else None
    times = rng.geometric(0.1, n) * 1.0 if seed % 4 > 1 else None
    gap = None if times is None else int(rng.integers(3))
    options = {"groups": groups, "times": times, "gap": gap, "auto_folds": int(rng.integers(1, 9))}
    folds = folds_for("auto", y, Task.MULTICLASS, seed=seed, **options)
    if not folds.refit:
        assert sorted(np.concatenate([fold.valid for fold in folds.splits])) == list(range(n))
    for fold in folds.splits:
        assert_respects(fold, groups, times, gap)
        within = [None if keys is None else keys[fold.train] for keys in (groups, times)]
        for inner in folds.inner(fold.train, 4, seed):
            assert_respects(inner, *within, gap)

    rows = folds.validated
    units, parts = folds.units(rows), folds.parts(rows, 3, seed)
    assert set(units) == set(range(units.max() + 1))
    assert set(parts) == set(range(min(3, units.max() + 1)))
    assert keeps_whole(parts, units)
    if times is not None:
        assert keeps_whole(units, times[rows])
        assert (np.diff(parts[np.argsort(times[rows])]) >= 0).all()
    elif groups is not None:
        assert keeps_whole(units, groups[rows])


def test_classes_are_spread_evenly_even_when_rare():
    y = np.repeat([0, 1, 2, 3], [83, 34, 2, 1])
    counts = [np.bincount(y[fold.valid], minlength=4) for fold in folds_for(5, y, Task.MULTICLASS).splits]
    assert np.ptp(counts, axis=0).max() == 1


def test_groups_of_a_rare_class_go_to_different_folds():
    y = (GROUPS < 5).astype(int)
    assert [y[fold.valid].sum() for fold in folds_for(5, y, groups=GROUPS).splits] == [8] * 5


def test_repeats_differ():
    for groups in (None, GROUPS):
        assert len({tuple(fold.valid) for fold in folds_for("repeated", groups=groups).splits}) > 10


def test_a_holdout_is_a_fifth_up_to_a_limit():
    assert len(folds_for("holdout").validated) == N / 5
    assert np.array_equal(folds_for("last_period", times=TIMES).validated, np.flatnonzero(TIMES >= 32))
    assert len(folds_for("holdout", np.arange(600_000) % 2).validated) == 100_000


@pytest.mark.parametrize("gap", ["3d", "72 hours", timedelta(days=3), np.timedelta64(3, "D")])
def test_forward_matches_scikit_learn(gap):
    folds = folds_for(5, times=np.arange(N) * float(DAY), time_is_date=True, gap=gap)
    assert pairs_of(folds) == as_lists(sk.TimeSeriesSplit(5, gap=3).split(Y))


def test_row_order_acts_as_time_for_forward_splitters():
    folds = folds_for(sk.TimeSeriesSplit(3))
    assert folds.forward
    assert [fold.train.max() < fold.valid.min() for fold in folds.inner(np.arange(60), 3, 0)] == [True] * 3


def test_inner_splits_may_be_impossible():
    assert folds_for(groups=GROUPS).inner(np.flatnonzero(GROUPS == 0), 5, 0) == []
    assert folds_for(times=TIMES).inner(np.flatnonzero(TIMES == 0), 5, 0) == []
    assert folds_for().inner(np.arange(1), 5, 0) == []


def test_pooling_averages_repeats():
    folds = folds_for([([0, 1], [2, 3]), ([0, 2], [3, 5])])
    pooled = folds.pool([np.array([[1], [2]], np.float32), np.array([[4], [8]], np.float32)])
    assert folds.validated.tolist() == [2, 3, 5]
    assert pooled.tolist() == [[1], [3], [8]]
    assert pooled.dtype == np.float32


@pytest.mark.parametrize("cv", [[([0, 1, 2], [3, 4, 5])], sk.PredefinedSplit([-1, -1, -1, 0, 0, 0])])
def test_pairs_refer_to_the_frame_before_rows_were_dropped(cv):
    folds = folds_for(cv, np.array([0, 1, 0, 1]), kept_rows=np.array([0, 2, 3, 5]), frame_rows=6)
    assert pairs_of(folds) == [([0, 1], [2, 3])]


def test_an_unseeded_splitter_is_seeded_on_a_copy():
    splitter = sk.KFold(3, shuffle=True)
    expected = as_lists(sk.KFold(3, shuffle=True, random_state=7).split(Y))
    assert pairs_of(folds_for(splitter, seed=7)) == expected
    assert splitter.random_state is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": "stratifed"}, "Did you mean 'stratified'"),
        ({"cv": 1}, "holdout"),
        ({"cv": 0.2}, "cv must be"),
        ({"cv": sk.KFold}, "instance"),
        ({"cv": 20, "groups": GROUPS}, "20 groups, but the data has 15"),
        ({"times": np.zeros(N)}, "2 distinct times"),
        ({"cv": "grouped"}, "group="),
        ({"cv": sk.GroupKFold()}, "group="),
        ({"cv": "forward"}, "time="),
        ({"cv": "kfold", "times": TIMES}, "contradicts time="),
        ({"cv": sk.KFold(), "times": TIMES}, "contradicts time="),
        ({"cv": sk.TimeSeriesSplit(), "times": np.arange(N) * 1.0, "gap": 1}, "more than the gap"),
        ({"cv": sk.KFold(), "groups": GROUPS}, "contradicts group="),
        ({"cv": "loo", "y": np.arange(2001) % 2}, "2,000 rows"),
        ({"cv": sk.LeaveOneOut(), "y": np.arange(2001) % 2}, "2,000"),
        ({"cv": [([0, 1], [1, 2])]}, "trains on and validates row 1"),
        ({"cv": [([0], [N])]}, "names row 120"),
        ({"cv": [([0], [])]}, "non-empty"),
        ({"cv": [0, 1]}, "must be a pair"),
        ({"cv": []}, "no split"),
        ({"gap": "3d"}, "needs a time column"),
        ({"gap": "3d", "times": TIMES}, "holds numbers"),
        ({"gap": -1, "times": TIMES}, "0 or more"),
        ({"gap": 3, "times": TIMES, "time_is_date": True}, "holds dates"),
        ({"gap": "3m", "times": TIMES, "time_is_date": True}, "units"),
        ({"gap": 100, "times": TIMES}, "shorter gap"),
    ],
)
def test_errors(options, message):
    with pytest.raises(InputError, match=message):
        folds_for(**options)
