"""New models from an old search, and prediction intervals."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, root_mean_squared_log_error
from sklearn.model_selection import TimeSeriesSplit

from automl import AutoModel, InputError
from automl.ensemble.selection import thrifty_selection
from automl.ensemble.thinning import by_weight, thinned
from automl.predictor.members import Ensemble, Member
from automl.search.evaluation import FoldJob
from automl.validation.guide import SquaredError

from tables import mixed_frame, quick

pytestmark = [pytest.mark.usefixtures("in_process"), pytest.mark.filterwarnings("ignore:Column .* gives")]
COLUMNS = ["x", "size", "gappy", "colour", "target"]
FAMILIES = ["lightgbm", "linear", "neighbours"]


def table(task, rows=300, seed=0):
    return mixed_frame(task, rows, seed)[COLUMNS]


def members(model):
    return model.leaderboard().query("weight > 0").set_index("name")["weight"].to_dict()


@pytest.fixture
def untrainable(monkeypatch):
    return lambda: monkeypatch.delattr(FoldJob, "__call__")


@pytest.mark.parametrize("from_folder", [False, True])
def test_reensemble_equals_a_search_under_that_metric(tmp_path, untrainable, from_folder):
    frame = table("binary")
    arguments = {"families": FAMILIES, "max_trials": 4}
    direct = quick(metric="f1", **arguments).fit(frame)
    model = quick(run_dir=from_folder and tmp_path, **arguments).fit(frame)
    before = model.predict_proba(frame)
    untrainable()
    again = (AutoModel.load(tmp_path) if from_folder else model).reensemble("f1")
    assert (again.cv_score_, again.threshold_) == pytest.approx((direct.cv_score_, direct.threshold_))
    assert f1_score(frame["target"], again.predict(frame), pos_label="yes") > 0.85
    np.testing.assert_array_equal(model.predict_proba(frame), before)


def test_reensemble_to_a_metric_on_another_scale():
    frame = table("regression")
    model = quick(families=FAMILIES).fit(frame).reensemble("rmsle")
    assert model.cv_score_ == pytest.approx(
        root_mean_squared_log_error(frame["target"], model.oof_predictions_)
    )
    assert abs(model.predict(frame).mean() - frame["target"].mean()) < 1


def test_a_saved_file_says_what_it_lacks(tmp_path):
    quick(families="linear", max_trials=1).fit(table("binary")).save(tmp_path / "model.automl")
    with pytest.raises(InputError, match="Load the run folder, or call refit"):
        AutoModel.load(tmp_path / "model.automl").compact()


@pytest.mark.parametrize("cv", [3, "holdout"])
def test_refit_trains_the_same_recipe_on_fresh_rows(tmp_path, cv):
    model = quick(families=FAMILIES, max_trials=5, cv=cv).fit(table("regression"))
    model.save(tmp_path / "model.automl")
    fresh = table("regression", 400, seed=1)
    fresh = fresh.assign(target=-fresh["target"], extra=-fresh["target"])
    refitted = AutoModel.load(tmp_path / "model.automl").set_params(verbose=False).refit(fresh)
    assert members(refitted) == members(model)
    assert len(refitted.leaderboard()) == len(members(model))
    assert refitted.schema_["extra"].kind == "ignore"
    assert np.abs(refitted.predict(fresh) - fresh["target"]).mean() < 7
    assert 4 < refitted.cv_score_ < 9
    assert model.predict(fresh).min() > 0


def test_refit_keeps_the_positive_class_and_the_spelling_of_dates():
    def sample(share, days):
        rng = np.random.default_rng(0)
        x, dates = rng.normal(size=200), [f"{day:02}/07/2024" for day in rng.choice(days, 200)]
        return pd.DataFrame(
            {"x": x, "day": dates, "target": np.where(x > np.quantile(x, 1 - share), "churn", "stay")}
        )

    model = quick(metric="f1", families="linear", max_trials=1).fit(sample(0.2, range(1, 29)))
    refitted = model.refit(sample(0.8, range(1, 13)))
    assert refitted._fitted.predictor.target.positive == 0
    assert refitted.schema_["day"].date_format == model.schema_["day"].date_format


def test_refit_takes_arrays():
    x = np.random.default_rng(0).normal(size=(200, 3))
    model = quick(families="linear", max_trials=1).fit(x, x[:, 0]).refit(x, x[:, 1])
    np.testing.assert_allclose(model.predict(x), x[:, 1], atol=0.3)


def test_what_a_saved_file_lacks_is_never_replaced_in_silence(tmp_path):
    def mae(y, p):
        return np.abs(y - p).max()

    frame = table("regression", 100)
    quick(metric=mae, cv=TimeSeriesSplit(2), families="linear", max_trials=1).fit(frame).save(tmp_path / "m")
    loaded = AutoModel.load(tmp_path / "m").set_params(verbose=False)
    with pytest.raises(InputError, match="by name only"):
        loaded.refit(frame)
    with pytest.raises(InputError, match="splitter was not stored"):
        loaded.set_params(metric=mae).refit(frame)
    with pytest.raises(InputError, match="for other rows"):
        loaded.set_params(cv=[(np.arange(50), np.arange(50, 100))]).refit(table("regression", 200))


def test_a_new_metric_is_scored_on_models_that_can_be_delivered():
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    frame = pd.DataFrame({"x": x, "target": np.exp(x + rng.normal(size=6000))})
    entries = [
        {"name": n, "family": "lightgbm", "features": {"target_transform": n}} for n in ("none", "log")
    ]
    model = quick(cv="holdout", space={"portfolio": entries}, max_trials=2).fit(frame[:3000])
    for other in (again := model.reensemble("mape"), again.compact()):
        assert other.cv_score_ == pytest.approx(other.evaluate(frame[3000:])["mape"], rel=0.2)


def test_compact_starts_from_the_model_in_hand(tmp_path):
    frame = table("regression")
    first = quick(families=FAMILIES, max_trials=1, run_dir=tmp_path).fit(frame)
    quick(families=FAMILIES, max_trials=4, run_dir=tmp_path).fit(frame)
    assert members(first.compact()) == members(first)
    mape = first.reensemble("mape")
    assert mape.compact().predict(frame).mean() == pytest.approx(mape.predict(frame).mean(), rel=0.005)


def test_warm_start_tries_the_earlier_members_first(tmp_path):
    earlier = quick(families=["linear", "neighbours"], max_trials=8, run_dir=tmp_path).fit(table("binary"))
    heaviest = earlier.leaderboard().sort_values("weight", kind="stable").iloc[-1]
    for source in (earlier, tmp_path):
        board = quick(warm_start=source, max_trials=1).fit(table("binary", seed=1)).leaderboard()
        assert board["name"].tolist() == [f"warm_1_{heaviest['family']}"]
        assert board["features"][0] == heaviest["features"]


def test_compact_keeps_one_model_per_member_and_reports_the_cost():
    frame, new = table("regression", 600), table("regression", 600, seed=1)
    model = quick(families=FAMILIES, max_trials=6).fit(frame)
    small = model.compact()
    before, after = small.compaction_.before, small.compaction_.after
    assert after.models == after.members <= before.members < before.models
    assert (before.score, after.score) == (model.cv_score_, small.cv_score_)
    assert after.megabytes < before.megabytes / 3
    assert small.evaluate(new)["rmse"] < 1.03 * model.evaluate(new)["rmse"]


@pytest.fixture
def millisecond_models(monkeypatch):
    """A stopwatch by which every model takes a millisecond, so that the tests read no clock."""
    for module in ("latency", "evaluation"):
        monkeypatch.setattr(
            f"automl.search.{module}.row_milliseconds",
            lambda ensemble, _: float(
                sum(bool(m.name or fit.pipeline.steps) for m in ensemble.members for fit in m.fits)
            ),
        )
    monkeypatch.setattr("automl.search.latency._typing_milliseconds", lambda _: 0.2)


def n_models(model):
    return sum(len(member.fits) for member in model._fitted.predictor.ensemble.members)


@pytest.mark.usefixtures("millisecond_models")
def test_a_latency_limit_holds_in_the_search_and_along_the_frontier():
    frame = table("binary")
    assert n_models(quick(families=FAMILIES, max_trials=5, max_latency_ms=4).fit(frame)) == 3
    model = quick(families=FAMILIES, max_trials=5).fit(frame)
    frontier = model.frontier()
    assert (frontier["latency_ms"] <= frontier["max_latency_ms"]).all()
    assert frontier["models"].is_monotonic_decreasing
    assert frontier["models"].iloc[[0, -1]].tolist() == [n_models(model), 1]
    assert n_models(model.reensemble(max_latency_ms=frontier["max_latency_ms"][1])) == frontier["models"][1]
    with pytest.raises(InputError, match="too low"):
        model.reensemble(max_latency_ms=0.1)


@pytest.mark.parametrize("seed", range(10))
def test_selection_keeps_within_its_allowance(seed):
    rng = np.random.default_rng(seed)
    y, shares = rng.normal(size=200), rng.uniform(0.01, 1, 12) ** 2
    guide = SquaredError(y, None)
    projections = [guide.project((y + rng.normal(0, rng.uniform(0.5, 1), 200))[:, None]) for _ in shares]
    weights = thrifty_selection(guide, projections, shares)
    assert shares[weights > 0].sum() <= 1
    assert guide.loss(weights @ projections) <= min(map(guide.loss, projections)) * (1 + 1e-6)


def test_light_members_keep_fewer_fold_models_and_all_folds_are_used_alike():
    whole = Ensemble(
        tuple(Member("", tuple(range(5)), None) for _ in range(4)), (0.75, 0.125, 1 / 12, 1 / 24), None, None
    )
    kept = [member.fits for member in thinned(whole, by_weight(whole)).members]
    assert kept == [(0, 1, 2, 3, 4), (0, 1, 2), (3, 4), (0,)]


def test_the_learning_curve_tells_hunger_from_plenty():
    rng = np.random.default_rng(0)
    level, x = rng.integers(300, size=1500), rng.normal(size=9000)
    hungry = pd.DataFrame({"level": [f"n{n}" for n in level], "target": rng.normal(size=300)[level]})
    sated = pd.DataFrame({"x": x, "target": x + rng.normal(size=9000)})
    curves = [quick(families="linear", max_trials=1, cv=3).fit(f).learning_curve() for f in (hungry, sated)]
    assert curves[0]["rows"].tolist() == [125, 250, 500, 1000]
    assert [curve["clear_gain"].iloc[-1] for curve in curves] == [True, False]


def test_intervals_cover_and_widen_with_the_noise():
    rng = np.random.default_rng(0)

    def sample(rows):
        x, loud = rng.normal(size=rows), rng.choice(["yes", "no"], rows)
        return pd.DataFrame(
            {"x": x, "loud": loud, "target": 3 * x + rng.normal(size=rows) * np.where(loud == "yes", 3, 0.5)}
        )

    model, new = quick(families="linear", max_trials=1).fit(sample(2000)), sample(5000)
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(new, coverage).T
        covered = new["target"].between(low, high).groupby(new["loud"]).mean()
        assert covered.tolist() == pytest.approx([coverage] * 2, abs=0.04)
    widths = pd.Series(high - low).groupby(new["loud"]).mean()
    assert widths["yes"] / widths["no"] == pytest.approx(6, rel=0.25)
    assert model.predict_interval(new[:0]).shape == (0, 2)
    with pytest.raises(InputError, match="at most"):
        model.predict_interval(new, 0.99999)
    with pytest.raises(InputError, match="between 0 and 1"):
        model.predict_interval(new, 90)
