"""`AutoModel` from a user's side. Jobs run in this process; test_end_to_end.py uses real workers."""

import logging
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit

from automl import (
    AutoClassifier,
    AutoMLWarning,
    AutoModel,
    AutoRegressor,
    InputError,
    NotFittedError,
    SearchError,
)
from automl.families import FAMILIES

from tables import SHORT, TASKS, mixed_frame, posed, quick

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.mark.parametrize("task", TASKS)
def test_the_whole_portfolio_and_some_tuning(task):
    frame, new = mixed_frame(task, 250), mixed_frame(task, 500, seed=1)
    model = quick(max_trials=45, cv=3).fit(frame)
    board = model.leaderboard()
    assert len(board) == 45
    assert set(board["family"]) == {name for name in FAMILIES if FAMILIES[name].suits(posed(frame)[1])}
    assert set(board["status"]) <= {"complete", "pruned"}
    assert board["weight"].sum() == pytest.approx(1)
    assert board["score"].dropna().tolist() == sorted(board["score"].dropna(), reverse=task == "binary")
    assert model.cv_interval_[0] < model.cv_score_ < model.cv_interval_[1]
    if task == "regression":
        assert metrics.r2_score(new["target"], model.predict(new)) > 0.85
    else:
        assert (model.predict(new) == new["target"]).mean() > 0.75
        assert (model.classes_[model.predict_proba(new).argmax(axis=1)] == model.predict(new)).all()


@pytest.mark.parametrize(
    ("metric", "task", "reference"),
    [
        ("auc", "binary", lambda y, p, w: metrics.roc_auc_score(y, p[:, 1], sample_weight=w)),
        ("brier", "binary", lambda y, p, w: metrics.brier_score_loss(y == "yes", p[:, 1], sample_weight=w)),
        ("log_loss", "multiclass", lambda y, p, w: metrics.log_loss(y, p, sample_weight=w)),
        ("r2", "regression", lambda y, p, w: metrics.r2_score(y, p, sample_weight=w)),
        ("rmsle", "regression", lambda y, p, w: metrics.root_mean_squared_log_error(y, p, sample_weight=w)),
        ("mape", "regression", lambda y, p, w: metrics.mean_absolute_percentage_error(y, p, sample_weight=w)),
        ("poisson", "regression", lambda y, p, w: metrics.mean_poisson_deviance(y, p, sample_weight=w)),
    ],
)
def test_cv_score_is_the_weighted_metric_of_the_out_of_fold_predictions(metric, task, reference):
    frame = mixed_frame(task).assign(w=np.random.default_rng(0).uniform(0.1, 5, 400))
    model = quick(metric=metric, weight="w").fit(frame)
    assert model.cv_score_ == pytest.approx(
        reference(frame["target"], model.oof_predictions_, frame["w"]), 1e-4
    )


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "f1_macro", "mcc", "qwk"])
def test_label_metrics_on_three_classes(metric):
    model = quick(metric=metric, families="linear").fit(mixed_frame("multiclass"))
    new = mixed_frame("multiclass", seed=1)
    assert 0.6 < model.cv_score_ < 1
    assert (model.predict(new) == new["target"]).mean() > 0.7


def test_the_threshold_is_tuned_for_the_metric():
    rng = np.random.default_rng(0)
    x = rng.normal(size=8000)
    frame = pd.DataFrame({"x": x, "target": np.where(x + rng.logistic(size=8000) > 3, "fraud", "ok")})
    train, new = frame[:4000], frame[4000:]
    model = quick(metric="f1", families="linear", max_trials=1).fit(train)
    assert model.threshold_ < 0.3
    assert ((model.predict(new) == "fraud") == (model.predict_proba(new)[:, 0] >= model.threshold_)).all()
    floored = quick(metric="precision@recall>=0.8", families="linear", max_trials=1).fit(train)
    assert metrics.recall_score(new["target"], floored.predict(new), pos_label="fraud") == pytest.approx(
        0.8, abs=0.07
    )


@pytest.mark.parametrize(
    "cv",
    [3, "repeated", "holdout", "random_splits", "leave_one_out", ShuffleSplit(2), TimeSeriesSplit(3)],
    ids=str,
)
def test_every_scheme_gives_a_model(cv):
    frame, new = (
        mixed_frame("regression", 90)[["x", "size", "colour", "target"]],
        mixed_frame("regression", seed=1),
    )
    model = quick(cv=cv, families="linear", max_trials=2).fit(frame)
    assert metrics.r2_score(new["target"], model.predict(new)) > 0.7
    validated = ~np.isnan(model.oof_predictions_)
    expected = metrics.root_mean_squared_error(frame["target"][validated], model.oof_predictions_[validated])
    assert model.cv_score_ == pytest.approx(expected)


def test_a_group_splitter_receives_the_groups():
    frame = mixed_frame("binary")
    assert quick(cv=GroupKFold(3), group="code", max_trials=1).fit(frame).cv_score_ > 0.85


def test_with_time_the_final_model_knows_the_latest_rows():
    t = np.arange(1200)
    frame = pd.DataFrame({"t": t, "shop": np.where(t > 1150, "new", np.where(t % 2, "a", "b"))})
    frame["target"] = np.where(frame["shop"] == "new", 50.0, t % 2 + 0.001 * (t % 97))
    model = quick(time="t", families="lightgbm", max_trials=1).fit(frame.sample(frac=1, random_state=0))
    assert model.predict({"t": 1300, "shop": "new"})[0] > 10  # the earlier rows are all below 2


@pytest.mark.parametrize(
    "arguments",
    [{"time": "day"}, {"time": "year", "cv": "last_period"}, {"group": "year", "cv": "holdout"}],
    ids=str,
)
def test_the_score_is_the_ensembles_where_few_periods_or_groups_are_validated(arguments):
    frame = mixed_frame("regression", 800).assign(year=2020 + np.arange(800) % 4)
    space = {"portfolio": [{"family": "prior"}, {"family": "linear", "features": {"log1p": True}}]}
    model = quick(space=space, max_trials=2, **arguments).fit(frame)
    assert model.cv_score_ == pytest.approx(model.leaderboard()["score"][0], rel=0.1)


def test_a_holdout_gives_a_model_where_the_prior_is_best():
    frame = mixed_frame("regression").assign(target=np.random.default_rng(1).normal(size=400))
    space = {
        **SHORT,
        "portfolio": [{"family": "prior"}, {"family": "extra_trees", "parameters": {"trees": 1}}],
    }
    assert quick(cv="holdout", space=space, max_trials=2).fit(frame).cv_score_ < 1.1


def test_a_metric_that_fails_on_the_real_target_is_refused():
    def picky(y, predicted):
        assert len(y) != 400, "not this many"
        return np.abs(y - predicted).mean()

    with pytest.raises(InputError, match="not this many"):
        quick(metric=picky).fit(mixed_frame("regression"))


def test_a_stacker_is_kept_where_it_wins():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 2))
    frame = pd.DataFrame(x).assign(target=x[:, 0] + np.sign(x[:, 1]) + rng.normal(0, 0.1, 4000))
    timid = {"family": "lightgbm", "parameters": {"rounds": 12}}
    space = {"portfolio": [{"family": "linear"}, timid]}
    model = quick(space=space, max_trials=2).fit(frame[:3000])
    assert "stacked" in set(model.leaderboard()["status"])
    error = metrics.root_mean_squared_error(frame["target"][3000:], model.predict(frame[3000:]))
    assert error < 1.1 * model.cv_score_ < model.leaderboard().set_index("name")["score"]["linear"]


@pytest.mark.parametrize("labels", [(False, True), (-1, 1), (3, 700), ("cat", "dog"), (0.0, 1.0)], ids=str)
def test_labels_come_back_as_given(labels):
    x = np.linspace(-1, 1, 100)[:, None] ** 3
    y = np.array(labels)[(x[:, 0] > 0.1).astype(int)]
    with pytest.warns(AutoMLWarning, match="away"):
        model = quick(max_trials=1).fit(x, y)
    assert model.classes_.tolist() == list(labels)
    assert model.predict(x[[0, -1]]).tolist() == list(labels)
    assert model.predict(x).dtype.kind == y.dtype.kind


@pytest.mark.parametrize("magnitude", [1e-200, 1e200])
def test_a_target_of_any_magnitude(magnitude):
    frame = mixed_frame("regression")
    model = quick(max_trials=4).fit(frame.assign(target=frame["target"] * magnitude))
    assert metrics.r2_score(frame["target"], model.predict(frame) / magnitude) > 0.8
    assert 3 < model.cv_score_ / magnitude < 12


@pytest.mark.parametrize("rows", [2, 3, 6, 12])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_tiny_tables(rows, task):
    frame = pd.DataFrame(
        {"x": np.arange(rows) ** 2 / 7, "c": list("aab" * 4)[:rows], "target": np.arange(rows) % 2}
    )
    model = quick(task=task, max_trials=30).fit(frame)
    assert "failed" not in set(model.leaderboard()["status"])
    assert np.isfinite(model.predict(frame)).all()


def test_rows_without_a_target_keep_their_place():
    frame = mixed_frame("multiclass")
    frame.loc[[3, 7], "target"] = None
    frame.loc[0, "target"] = "lone"
    with pytest.warns(AutoMLWarning, match="Left out 2 rows"):
        model = quick().fit(frame.set_axis([0] * len(frame)))
    assert model.oof_predictions_.shape == (400, 4)
    assert np.flatnonzero(np.isnan(model.oof_predictions_[:, 0])).tolist() == [3, 7]


def test_prediction_inputs():
    frame = mixed_frame("multiclass")
    model = quick(max_trials=8, cv=2).fit(frame)
    expected = model.predict_proba(frame)
    np.testing.assert_allclose(expected.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict_proba(frame[frame.columns[::-1]].assign(extra=1)), expected)
    np.testing.assert_allclose(model.predict_proba(frame[5:6]), expected[5:6], rtol=1e-9)
    assert model.predict_proba(frame[:0]).shape == (0, 3)
    assert model.predict(frame[:0]).shape == (0,)
    strange = frame[:3].assign(x=[np.inf, np.nan, 1e300], colour="mauve", day=pd.NaT, note=None)
    assert np.isfinite(model.predict_proba(strange)).all()
    with pytest.raises(InputError, match="size"):
        model.predict(frame.drop(columns="size"))


def test_fit_leaves_the_caller_untouched(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    frame = mixed_frame("binary", 150)
    copy, state, handlers = frame.copy(), np.random.get_state()[1].copy(), logging.root.handlers[:]  # noqa: NPY002
    quick(families=["catboost", "linear"], space={"catboost": {"rounds": 10}}, max_trials=7).fit(
        frame
    ).predict(frame)
    pd.testing.assert_frame_equal(frame, copy)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    assert logging.root.handlers == handlers
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_progress_falls_back_to_plain_lines(capsys):
    quick(verbose=True).fit(mixed_frame("binary"))
    out, err = capsys.readouterr()
    assert not out
    assert "\x1b" not in err
    assert "Target: 'target'" in err
    assert re.search(r"elapsed \| trials: \d+ \| best roc_auc 0\.\d+", err)


def _broken(*_):
    raise ZeroDivisionError("on purpose")


def test_a_failed_trial_is_recorded_and_shown(monkeypatch, capsys):
    monkeypatch.setattr(FAMILIES["linear"], "fit", _broken)
    space = {"portfolio": [{"family": "linear"}, {"family": "neighbours"}]}
    with pytest.warns(AutoMLWarning, match="linear: ZeroDivisionError: on purpose"):
        model = quick(space=space, max_trials=2, verbose=True).fit(mixed_frame("binary"))
    assert model.leaderboard()["status"].tolist() == ["complete", "failed"]
    assert "Trial linear failed: ZeroDivisionError" in capsys.readouterr().err


def test_the_prior_is_never_returned_in_place_of_failures(monkeypatch):
    monkeypatch.setattr(FAMILIES["linear"], "fit", _broken)
    with pytest.raises(SearchError, match="ZeroDivisionError: on purpose"):
        quick(families=["linear", "prior"], max_trials=1000).fit(mixed_frame("binary"))


def test_the_prior_alone_can_be_asked_for():
    frame = mixed_frame("regression")
    assert quick(families=["prior"]).fit(frame).predict(frame[:1]) == pytest.approx(frame["target"].mean())


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_ctrl_c_or_a_late_error_returns_the_best_so_far(monkeypatch, error):
    def interrupt(*_):
        raise error

    monkeypatch.setattr("automl.search.racing.Race.likely_loss", interrupt)
    with pytest.warns(AutoMLWarning, match="ended early"):
        model = quick(families="linear", max_trials=100).fit(mixed_frame("binary"))
    assert len(model.leaderboard()) < 100
    assert model.cv_score_ > 0.9


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"metric": "auk"}, "auc"),
        ({"metric": "rmse"}, "target"),
        ({"target": "traget"}, "Did you mean 'target'"),
        ({"families": ["lightgmb"]}, "Did you mean 'lightgbm'"),
        ({"families": []}, "families"),
        ({"time_budget": "soon"}, "time_budget"),
        ({"time_budget": -1}, "time_budget"),
        ({"time_budget": None}, "max_trials"),
        ({"max_trials": 0}, "max_trials"),
        ({"random_state": "seed"}, "random_state"),
        ({"cv": "holdouts"}, "holdout"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(InputError, match=named):
        AutoModel(verbose=False, **arguments).fit(mixed_frame("binary"))


def test_the_task_is_fixed_in_the_subclasses():
    frame = mixed_frame("regression").assign(target=lambda f: (f["target"] // 30).clip(2, 4))
    arguments = {"time_budget": None, "max_trials": 1, "verbose": False}
    assert AutoClassifier(**arguments).fit(frame).classes_.tolist() == [2, 3, 4]
    regressor = AutoRegressor(**arguments).fit(frame)
    assert len(set(regressor.predict(frame))) > 100
    with pytest.raises(InputError, match="regression"):
        regressor.predict_proba(frame)


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError, match="fit"):
        AutoModel().predict(mixed_frame("binary"))
    assert repr(AutoModel("f1", cv=3)) == "AutoModel(metric='f1', cv=3)"
