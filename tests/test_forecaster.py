"""AutoForecaster as a user meets it."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from automl import AutoForecaster, AutoMLWarning, AutoModel, ExportError, InputError, ModelFileError
from automl.cli import main

from conftest import InProcessWorkers
from forecast_tables import SHOPS, shops

pytestmark = pytest.mark.usefixtures("in_process")

FRAME = shops()
END = pd.Timestamp("2024-04-09")
TRAIN, LATER = FRAME[FRAME["date"] <= END], FRAME[FRAME["date"] > END]
NEXT = LATER[LATER["date"] <= END + pd.Timedelta(days=5)]
QUICK = {"time_budget": None, "verbose": False, "cv": 2}
SMALL = {
    "lightgbm": {"rounds": 40, "num_leaves": 8},
    "exponential_smoothing": {"series": 1},
    "arima": {"series": 1},
    "neural_net": {"steps": 30},
    "autoregression": {"iterations": 5},
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("automl.search.case.start_workers", InProcessWorkers)
        folder = tmp_path_factory.mktemp("forecast") / "run"
        return AutoForecaster(**SHOPS, **QUICK, max_trials=8, space=SMALL, run_dir=folder).fit(TRAIN)


def error(forecast, actual):
    return np.abs(forecast["prediction"].to_numpy() - np.asarray(actual)).mean()


def test_it_beats_the_naive_candidates_and_a_seasonal_naive_on_new_rows(model):
    board = model.leaderboard().set_index("name")
    assert {
        "last_value",
        "moving_average",
        "seasonal_naive",
        "autoregression",
        "exponential_smoothing",
        "arima",
    } <= {*board["family"]}
    assert "failed" not in {*board["status"]}
    assert model.cv_score_ < 0.6 * board["score"]["seasonal_naive"]
    tried = model.backtest(LATER, coverage=0.8)
    naive = FRAME.groupby(["shop", "item"])["sales"].diff(7).abs()[LATER.index].mean()
    assert len(tried) == len(LATER)
    assert error(tried, tried["actual"]) < 0.6 * naive
    assert 0.65 < tried["actual"].between(tried["lower"], tried["upper"]).mean() < 0.95
    assert tried["lower"].min() >= 0


def test_backtest_gives_the_forecasts_behind_the_score(model):
    tried = model.backtest()
    assert error(tried, tried["actual"]) == pytest.approx(model.cv_score_)
    assert (tried["date"] - tried["origin"]).dt.days.tolist() == tried["step"].tolist()
    assert tried.merge(TRAIN)["sales"].tolist() == tried["actual"].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_no_value_after_the_origin_changes_a_forecast(model, seed):
    rng = np.random.default_rng(seed)
    origin = END + pd.Timedelta(days=4 * int(rng.integers(3)))
    after, changed = LATER["date"] > origin, LATER.copy()
    changed.loc[after, ["sales", "visitors"]] = rng.normal(0, 1e4, (after.sum(), 2))
    changed.loc[after, "sky"] = rng.choice(["sun", "snow", None], after.sum())
    # Every candidate is a member here, so that each family is put to the test.
    trials = list(model._materials.trials())
    folds = model._materials.data().folds
    for trial in trials:
        model._materials.fetch_models(trial, folds)
    members = tuple(replace(t.member(), fits=t.fits or tuple(t.fold_fits.values())) for t in trials)
    ensemble = replace(
        model._result.predictor.ensemble, members=members, weights=(1.0,) * len(members), stacker=None
    )
    everyone = model._with(
        replace(model._result, predictor=replace(model._result.predictor, ensemble=ensemble)), None, None
    )

    before, since = (
        everyone.backtest(rows, every=4, coverage=0.8).drop(columns="actual") for rows in (LATER, changed)
    )
    early = before["origin"] <= origin
    pd.testing.assert_frame_equal(before[early], since[early], check_exact=True)
    assert (before["prediction"] != since["prediction"])[~early].all()
    future = changed[after & (changed["date"] <= origin + pd.Timedelta(days=5))]
    direct = everyone.predict(future, history=FRAME[FRAME["date"] <= origin])
    np.testing.assert_allclose(
        direct["prediction"], before["prediction"][before["origin"] == origin], rtol=1e-6
    )


def test_no_later_value_changes_the_validation_forecasts_of_a_fold():
    def latest_fold(frame):
        families = ["exponential_smoothing", "autoregression", "lightgbm"]
        fixed = SMALL | {"lightgbm": {"rounds": 4}, "portfolio": [{"family": name} for name in families]}
        fitted = AutoForecaster(**SHOPS, **QUICK, max_trials=3, space=fixed).fit(frame)
        data = fitted._materials.data()
        table = data.dataset.table.take(data.folds.splits[0].valid)
        first = table.take(np.flatnonzero(table.rows.origins == table.rows.origins.min()))
        fits = [trial.fold_fits[0] for trial in fitted._materials.originals.values()]
        return first.rows.origins[0], [fit.predict(first) for fit in (fits[0], fits[2])]

    origin, before = latest_fold(TRAIN)
    after = TRAIN["date"] > TRAIN["date"].min() + pd.Timedelta(days=int(origin))
    changed = TRAIN.assign(sales=TRAIN["sales"].mask(after, 7.0), visitors=TRAIN["visitors"].mask(after, 0.0))
    np.testing.assert_allclose(latest_fold(changed)[1], before, rtol=1e-5)


def test_future_rows_keep_their_order_and_may_be_of_a_new_series(model):
    whole = model.predict(NEXT)
    assert whole.columns.tolist() == ["shop", "item", "date", "prediction"]
    spelled = NEXT[::-1].assign(item=NEXT["item"].astype(str), date=NEXT["date"].dt.strftime("%Y-%m-%d"))
    np.testing.assert_allclose(model.predict(spelled)["prediction"], whole["prediction"][::-1])
    with pytest.warns(AutoMLWarning, match=r"1 series have no history.*'south', 1"):
        assert np.isfinite(model.predict(NEXT[:5].assign(shop="south"))["prediction"]).all()
    newcomer = TRAIN.query("shop == 'west' and item == 2")[-21:].assign(shop="south")
    coming = NEXT.query("shop == 'west' and item == 2")
    assert error(model.predict(coming.assign(shop="south"), history=newcomer), coming["sales"]) < 100
    assert model.predict(NEXT[:0]).empty


@pytest.mark.parametrize(
    ("future", "message"),
    [
        (None, "coming values of 'promotion'"),
        (NEXT.drop(columns="promotion"), "future lacks 'promotion'"),
        (LATER, "more than horizon=5 periods after.*date=2024-04-15"),
        (TRAIN[-3:], "not after the history"),
        (NEXT.assign(date=NEXT["date"].dt.tz_localize("UTC")), "time zone"),
        (NEXT.assign(date=NEXT["date"] - pd.Timedelta(hours=11)), "between the periods.*2024-04-10"),
    ],
)
def test_an_impossible_forecast_is_refused(model, future, message):
    with pytest.raises(InputError, match=message):
        model.predict(future)


def last_value(times, values):
    frame = pd.DataFrame({"t": times, "y": values})
    return AutoForecaster(horizon=2, families=["last_value"], max_trials=1, **QUICK).fit(frame)


def test_older_or_no_rows_of_history_do_not_move_the_origin(model):
    for history in (TRAIN[5:6], TRAIN[:0]):
        pd.testing.assert_frame_equal(model.predict(NEXT, history=history), model.predict(NEXT))
    with pytest.raises(InputError, match="not after the history"):
        model.predict(TRAIN[60:65], history=TRAIN[:60])


def test_forecasts_go_below_zero_from_the_first_negative_value_and_no_sooner():
    days = pd.date_range("2024-01-01", periods=64)
    fitted = last_value(days[:60], np.linspace(30, 0.1, 60))
    later = pd.DataFrame({"t": days[60:], "y": [0.1, -2, -3, -4]})
    assert fitted.predict(history=later)["prediction"].tolist() == [-4, -4]
    tried = fitted.backtest(later, every=1, coverage=0.5)
    assert (tried["lower"] < 0).tolist() == (tried["origin"] >= days[61]).tolist()


def test_a_file_of_later_times_needs_offsets_if_the_training_times_had_a_zone(tmp_path):
    hours = pd.date_range("2024-03-29", periods=61, freq="h", tz="Europe/Berlin")
    fitted = last_value(hours[:60], np.arange(60.0))
    later = pd.DataFrame({"t": hours[60:], "y": 7.0})
    later.to_csv(tmp_path / "later.csv", index=False)
    later.to_parquet(tmp_path / "later.parquet")
    for name in ("later.csv", "later.parquet"):
        pd.testing.assert_frame_equal(fitted.predict(history=tmp_path / name), fitted.predict(history=later))
    with pytest.raises(InputError, match="were in Europe/Berlin"):
        fitted.predict(history=later.assign(t=later["t"].dt.strftime("%Y-%m-%d %H:%M")))


def test_periods_of_centuries_ago_are_reported_and_written(tmp_path):
    fitted = last_value(pd.period_range("1500", periods=30, freq="Y"), np.arange(30.0))
    fitted.report(tmp_path / "page.html")
    fitted.save(path := tmp_path / "old.automl")
    assert "1530-01-01" in CliRunner().invoke(main, ["forecast", str(path), "-o", "-"]).stdout


def test_a_saved_forecaster_predicts_alike_without_the_training_libraries(model, tmp_path):
    model.save(path := tmp_path / "sales.automl")
    NEXT.to_csv(tmp_path / "next.csv", index=False)
    program = (
        "import sys; from automl import AutoForecaster;"
        "print(AutoForecaster.load('sales.automl').predict('next.csv')['prediction'].sum());"
        "assert not {'ray', 'optuna', 'statsmodels', 'lightgbm', 'sklearn'} & sys.modules.keys()"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(model.predict(NEXT)["prediction"].sum())
    with pytest.raises(ModelFileError, match=r"AutoForecaster\.load"):
        AutoModel.load(path)
    with pytest.raises(ExportError):
        model.export(tmp_path / "sales.onnx")


def test_a_run_folder_is_reensembled_and_refitted(model):
    loaded = AutoForecaster.load(model.run_dir_).set_params(verbose=False)
    pd.testing.assert_frame_equal(loaded.predict(NEXT), model.predict(NEXT))
    squared = loaded.reensemble("rmse")
    tried = squared.backtest()
    assert squared.cv_score_ == pytest.approx(np.sqrt(np.mean((tried["actual"] - tried["prediction"]) ** 2)))
    last = LATER["date"] > LATER["date"].max() - pd.Timedelta(days=5)
    fresh = loaded.refit(FRAME.assign(sales=FRAME["sales"].mask(FRAME.index.isin(LATER.index[last]))))
    assert error(fresh.predict(), LATER["sales"][last]) < 2 * model.cv_score_


@pytest.mark.parametrize("metric", ["mape", "rmsle", "poisson", lambda y, p: np.mean(np.abs(y - p) ** 1.5)])
def test_one_monthly_series_with_a_trend_is_continued(metric):
    months = pd.date_range("2018-01-31", periods=66, freq="ME")
    values = pd.Series(1e9 * 1.01 ** np.arange(66) * (1 + 0.2 * np.sin(months.month * np.pi / 6)), months)
    fitted = AutoForecaster(metric, horizon=3, max_trials=6, space=SMALL, **QUICK).fit(
        values[:60].rename("y")
    )
    forecast = fitted.predict()
    assert forecast["time"].tolist() == months[60:63].tolist()
    np.testing.assert_allclose(forecast["prediction"], values[60:63], rtol=0.04)
    tried = fitted.backtest(values.rename("y"), refit=True)
    np.testing.assert_allclose(tried["prediction"], values[60:], rtol=0.04)


def test_the_report_compares_with_naive_forecasts_and_escapes_names(tmp_path):
    frame = TRAIN.assign(shop="<b>" + TRAIN["shop"])[["shop", "item", "date", "sales"]]
    fitted = AutoForecaster(
        **SHOPS | {"known": None}, **QUICK, families=["seasonal_naive"], max_trials=1
    ).fit(frame)
    expected = frame.groupby(["shop", "item"]).nth(slice(-7, -2))["sales"]
    assert fitted.predict()["prediction"].tolist() == expected.tolist()
    fitted.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "0% less error than the best naive forecast, the seasonal naive" in page
    assert "shop &lt;b&gt;west" in page
    assert page.count('class="area') == 6


def test_the_command_line_fits_resumes_forecasts_and_backtests(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in {"train": TRAIN, "next": NEXT, "later": LATER}.items():
        frame.to_csv(f"{name}.csv", index=False)

    def command(line, code=0):
        done = CliRunner().invoke(main, line.split())
        assert done.exit_code == code, done.output
        return done.output if code else done.stdout

    fit = "fit train.csv -t sales --time date --series shop --series item --known promotion --horizon 5"
    fit += " --run-dir run"
    command(f"{fit} --families last_value,seasonal_naive --max-trials 1 --time-budget none")
    command(f"{fit} --families last_value,seasonal_naive --max-trials 2 --time-budget 5")
    assert "last_value" in command("leaderboard run")
    forecast = pd.read_csv(io.StringIO(command("forecast run next.csv --interval 0.8")))
    assert forecast["date"].tolist() == NEXT["date"].dt.strftime("%Y-%m-%d").tolist()
    np.testing.assert_allclose(
        forecast["upper"], AutoForecaster.load("run").predict(NEXT, coverage=0.8)["upper"]
    )
    assert len(command("backtest run later.csv --json").splitlines()) == len(LATER)
    command("report run --data next.csv -o page.html")
    assert "not after the history" in command("forecast run next.csv --history later.csv", 2)
    assert "automl forecast" in command("predict run next.csv", 2)
    assert "--series needs --horizon" in command("fit train.csv --series shop", 2)
